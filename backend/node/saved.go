package node

import (
	"context"
	"errors"

	"github.com/spanieldb/spaniel/backend/engine"
	"github.com/spanieldb/spaniel/backend/query"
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

// Query is Engine.Query, except that a dataset which has been created needs no rows.
func (n *Node) Query(ctx context.Context, plan *query.Plan, allowPartial bool) (*engine.Result, error) {
	result, err := n.Engine.Query(ctx, plan, allowPartial)
	if !errors.Is(err, engine.ErrNoDataset) || n.Saved.Schema().Datasets[plan.Dataset] == nil {
		return result, err
	}
	everything := *plan
	everything.Dataset = ""
	return n.emptyEngine().Query(ctx, &everything, allowPartial)
}

func (n *Node) emptyEngine() *engine.Engine {
	o := n.options.Engine
	none := func() ([]engine.Partition, engine.Freshness) { return nil, engine.Freshness{Until: o.Now()} }
	return engine.New(none, engine.Options{Workers: 1, QueryBytes: o.QueryBytes, TotalBytes: o.TotalBytes, MaxLag: o.MaxLag, Now: o.Now})
}
