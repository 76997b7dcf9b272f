package querytest

// derive gives some queries calculated fields.
func (a asker) derive(*request) {}
