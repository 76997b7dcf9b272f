package node

import (
	"context"

	"github.com/spanieldb/spaniel/backend/saved"
)

func (n *Node) openSaved(ctx context.Context) (err error) {
	options := saved.Options{Folder: n.options.Folder, CheckDisk: n.checkDisk}
	if n.options.Bucket != nil {
		options.Bucket = n.s3
	}
	n.Saved, err = saved.Open(ctx, options)
	return err
}
