// Package node puts a data folder to work: its embedded log, its consumers, its upkeep and its query engine.
package node

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/spanieldb/spaniel/backend/disk"
	"github.com/spanieldb/spaniel/backend/engine"
	"github.com/spanieldb/spaniel/backend/ingest"
	"github.com/spanieldb/spaniel/backend/log/embedded"
	"github.com/spanieldb/spaniel/backend/store"
)

// Options is everything that a node needs.
type Options struct {
	Folder string
	// Partitions is the least number of partitions. A folder that has more keeps them.
	Partitions int
	// MinFreeBytes of disk are kept for sealing: below that, Append refuses.
	MinFreeBytes int64
	// Store's MaxBytes is for all partitions together.
	Store  store.Options
	Ingest ingest.Options
	Engine engine.Options
}

// Node is an open data folder. It implements log.Writer, and is safe for concurrent use.
type Node struct {
	*engine.Engine
	options    Options
	lock       *flock.Flock
	partitions []*partition
	stop       context.CancelFunc
	running    sync.WaitGroup
}

// partition implements engine.Partition.
type partition struct {
	*store.Partition
	*ingest.Consumer
	log *embedded.Log
}

// Open locks a data folder, and returns once queries see all that was acknowledged before.
func Open(ctx context.Context, options Options) (_ *Node, err error) {
	if err := disk.MakeFolder(options.Folder); err != nil {
		return nil, err
	}
	n := &Node{options: options, lock: flock.New(filepath.Join(options.Folder, "lock"))}
	if locked, err := n.lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, fmt.Errorf("the data folder %s is in use by another process", options.Folder)
	}
	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	n.stop = stop
	defer func() {
		if err != nil {
			err = errors.Join(err, n.Close())
		}
	}()
	count, err := countPartitions(options.Folder)
	if err != nil {
		return nil, err
	}
	n.options.Store.MaxBytes /= int64(max(count, options.Partitions))
	var queried []engine.Partition
	for i := range max(count, options.Partitions) {
		p, err := n.openPartition(filepath.Join(options.Folder, partitionPrefix+strconv.Itoa(i)), i < count)
		if err != nil {
			return nil, err
		}
		n.partitions, queried = append(n.partitions, p), append(queried, p)
		n.running.Go(func() { p.Run(background) })
	}
	n.Engine = engine.New(queried, options.Engine)
	for _, p := range n.partitions {
		end, _ := p.log.End()
		if err := p.AwaitApplied(ctx, end); err != nil {
			return nil, err
		}
		n.running.Go(func() { n.maintain(background, p) })
	}
	return n, nil
}

const partitionPrefix = "partition-"

// countPartitions is one more than the greatest partition's number.
func countPartitions(folder string) (count int, err error) {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		var index int
		if _, err := fmt.Sscanf(entry.Name(), partitionPrefix+"%d", &index); err == nil && entry.Name() == partitionPrefix+strconv.Itoa(index) {
			count = max(count, index+1)
		}
	}
	return count, err
}

func (n *Node) openPartition(folder string, mustExist bool) (p *partition, err error) {
	if _, err := os.Stat(folder); err != nil && mustExist {
		return nil, fmt.Errorf("a partition is missing; restore it, or make its folder to go on without its rows: %w", err)
	}
	p = &partition{}
	if p.Partition, err = store.Open(folder, n.options.Store); err != nil {
		return nil, err
	}
	offset, _ := p.Progress()
	if p.log, err = embedded.Open(filepath.Join(folder, "log"), offset); err != nil {
		return nil, err
	}
	options := n.options.Ingest
	options.Logger = options.Logger.With(zap.String("partition", folder))
	if p.log.TornBytes > 0 {
		options.Logger.Warn("Cut an unfinished append from the end of the log", zap.Int("bytes", p.log.TornBytes))
	}
	if err = p.log.Release(offset); err == nil { // a crash may have come between sealing and freeing
		p.Consumer, err = ingest.NewConsumer(p.log, p.Partition, options)
	}
	if err != nil {
		return nil, errors.Join(err, p.log.Close())
	}
	return p, nil
}

func (n *Node) maintain(ctx context.Context, p *partition) {
	// A merge that failed is likely to fail again, and is costly.
	const ticksAfterFailure = 60
	for {
		wait := p.Tick
		if err := errors.Join(p.Expire(p.Now()), p.Merge(ctx, false)); err != nil && ctx.Err() == nil {
			p.Logger.Error("Expiring or merging segments failed", zap.Error(err))
			wait *= ticksAfterFailure
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return
		}
	}
}

// Partitions implements log.Writer.
func (n *Node) Partitions(context.Context) (int, error) { return len(n.partitions), nil }

// MaxRecordBytes implements log.Writer.
func (n *Node) MaxRecordBytes() int { return embedded.MaxRecordBytes }

// Append implements log.Writer. It also waits until queries see the records, which holds writers to the consumer's pace.
func (n *Node) Append(ctx context.Context, partition int, records [][]byte) error {
	p := n.partitions[partition]
	if err := errors.Join(n.checkDisk(), p.AwaitRoom(ctx)); err != nil {
		return err
	}
	end, err := p.log.Append(records)
	if err != nil {
		return err
	}
	_ = p.AwaitApplied(ctx, end) // the records are durable either way, and an error would have them sent again
	return nil
}

func (n *Node) checkDisk() error {
	free, err := disk.Free(n.options.Folder)
	if err == nil && free < n.options.MinFreeBytes {
		return fmt.Errorf("the disk of %s is nearly full: %d MiB are free, and %d are kept for sealing", n.options.Folder, free>>20, n.options.MinFreeBytes>>20)
	}
	return err
}

// Flush seals all that has been appended, drops what has expired and merges small segments.
func (n *Node) Flush(ctx context.Context) error {
	var group errgroup.Group
	for _, p := range n.partitions {
		group.Go(func() error {
			if err := p.Flush(ctx); err != nil {
				return err
			}
			return errors.Join(p.Expire(p.Now()), p.Merge(ctx, true))
		})
	}
	return group.Wait()
}

// Err is every fault that keeps the node from storing rows, or nil.
func (n *Node) Err() error {
	err := n.checkDisk()
	for _, p := range n.partitions {
		err = errors.Join(err, p.log.Err(), p.Err())
	}
	return err
}

// Close stops the node and unlocks its folder. It does not seal: the next Open replays the log.
func (n *Node) Close() (err error) {
	n.stop()
	n.running.Wait()
	for _, p := range n.partitions {
		err = errors.Join(err, p.log.Close())
	}
	return errors.Join(err, n.lock.Close())
}
