package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"go.uber.org/zap"

	"github.com/spanieldb/spaniel/backend/blob"
	"github.com/spanieldb/spaniel/backend/engine"
	"github.com/spanieldb/spaniel/backend/ingest"
	"github.com/spanieldb/spaniel/backend/log"
	"github.com/spanieldb/spaniel/backend/manifest"
	"github.com/spanieldb/spaniel/backend/store"
)

const partitionPrefix = "partition-"

func partitionName(index int) string { return partitionPrefix + strconv.Itoa(index) }

// partition implements engine.Partition.
type partition struct {
	*ingest.Consumer
	store *store.Partition
	log   log.Reader
}

func (p *partition) Snapshot() *store.Snapshot { return p.store.Snapshot() }

func (p *partition) Freshness() engine.Freshness {
	return engine.Freshness{Until: p.FreshUntil(), Fault: cmp.Or(p.log.Err(), p.Err())}
}

// queried implements engine.Partitions.
func (n *Node) queried() ([]engine.Partition, engine.Freshness) {
	count, fresh := n.journal.count()
	if len(n.all()) < count {
		fresh = *n.grown.Load()
	}
	all := n.all()
	list := make([]engine.Partition, len(all))
	for i, p := range all {
		list[i] = p
	}
	return list, fresh
}

// countStored is the number of partitions that the folder or the bucket has.
func (n *Node) countStored(ctx context.Context) (count int, err error) {
	entries, err := os.ReadDir(n.options.Folder)
	if err != nil {
		return 0, err
	}
	for _, entry := range entries {
		var index int
		if _, err := fmt.Sscanf(entry.Name(), partitionPrefix+"%d", &index); err == nil && entry.Name() == partitionName(index) {
			count = max(count, index+1)
		}
	}
	bucket := n.options.Store.Bucket
	for index := 0; index < count && bucket == nil; index++ {
		if _, err := os.Stat(filepath.Join(n.options.Folder, partitionName(index))); err != nil {
			return 0, fmt.Errorf("a partition is missing; restore it, or make its folder to go on without its rows: %w", err)
		}
	}
	for ; bucket != nil; count++ {
		if used, err := isUsed(ctx, bucket.Sub(partitionName(count))); !used {
			return count, err
		}
	}
	return count, nil
}

// isUsed lists a partition's objects only if it has no manifest, since they may be very many.
func isUsed(ctx context.Context, home blob.Store) (bool, error) {
	if _, _, err := home.Get(ctx, manifest.Key); !errors.Is(err, fs.ErrNotExist) {
		return err == nil, err
	}
	objects, err := home.List(ctx)
	return len(objects) > 0, err
}

// openAll opens every partition that the log has now.
func (n *Node) openAll(ctx context.Context) error {
	for began := n.options.Engine.Now(); ; {
		if count, fresh := n.journal.count(); fresh.Fault != nil || !fresh.Until.Before(began) {
			return cmp.Or(fresh.Fault, n.grow(ctx, count))
		}
		select {
		case <-time.After(growInterval):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// grow opens partitions, in order, until there are so many.
func (n *Node) grow(ctx context.Context, count int) error {
	n.growMu.Lock()
	defer n.growMu.Unlock()
	for index := len(n.all()); index < count; index++ {
		p, err := n.openPartition(ctx, index)
		if err != nil {
			return err
		}
		n.partitions.Store(new(append(slices.Clip(n.all()), p)))
		defer n.running.Go(func() { p.Run(n.life) }) // once all are open, so that none takes another's first contact for an earlier one
		n.running.Go(func() { n.maintain(p) })
	}
	return nil
}

func (n *Node) openPartition(ctx context.Context, index int) (p *partition, err error) {
	p = &partition{}
	folder, options := filepath.Join(n.options.Folder, partitionName(index)), n.options.Ingest
	options.Logger = options.Logger.With(zap.Int("partition", index))
	if p.store, err = store.Open(ctx, folder, n.options.Store); err != nil {
		return nil, err
	}
	if p.log, err = n.journal.open(ctx, index, filepath.Join(folder, "log"), p.store); err != nil {
		return nil, err
	}
	if p.Consumer, err = ingest.NewConsumer(ctx, p.log, p.store, options); err != nil {
		return nil, errors.Join(err, p.log.Close())
	}
	return p, nil
}
