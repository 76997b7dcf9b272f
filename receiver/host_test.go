package receiver

import "github.com/spanieldb/spaniel/internal/storagetest"

// The generated lifecycle test calls it.
var newTestHost = storagetest.NewHost
