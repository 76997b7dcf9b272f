package node

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"go.uber.org/zap"

	"github.com/spanieldb/spaniel/backend/engine"
	"github.com/spanieldb/spaniel/backend/log"
	"github.com/spanieldb/spaniel/backend/log/embedded"
	"github.com/spanieldb/spaniel/backend/store"
)

// embeddedID is the log.Position.Log of a partition whose embedded log has been made.
const embeddedID = "embedded"

// embeddedJournal is the log in the data folder.
type embeddedJournal struct{ node *Node }

func (j *embeddedJournal) open(ctx context.Context, _ int, folder string, p *store.Partition) (log.Reader, error) {
	from, options := p.Position(), j.node.options.Ingest
	if from.Log != "" && from.Log != embeddedID {
		return nil, fmt.Errorf("%s has been fed from Kafka, which may have records that it lacks, so kafka must be set", filepath.Dir(folder))
	}
	if _, err := os.Stat(folder); from.Log != "" && errors.Is(err, fs.ErrNotExist) {
		p.Jump(&log.Break{To: from, Loss: "the log " + folder + " is gone", Until: options.Now()})
		if err := p.Publish(ctx); err != nil { // before a new log hides it
			return nil, err
		}
	}
	l, err := embedded.Open(folder, from.Offset)
	if err != nil {
		return nil, err
	}
	if l.TornBytes > 0 {
		options.Logger.Warn("Cut an unfinished append from the end of the log", zap.String("log", folder), zap.Int("bytes", l.TornBytes))
	}
	if from.Log == "" {
		p.Jump(&log.Break{To: log.Position{Log: embeddedID, Offset: from.Offset}})
	}
	// A crash may have come between publishing and freeing.
	if err := errors.Join(p.Publish(ctx), l.Release(from.Offset)); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

func (j *embeddedJournal) count() (int, engine.Freshness) {
	return max(len(j.node.all()), j.node.options.Partitions), engine.Freshness{Until: j.node.options.Engine.Now()}
}

func (*embeddedJournal) awaitsReplay() bool { return true }

func (*embeddedJournal) Close() error { return nil }

// Partitions implements log.Writer.
func (j *embeddedJournal) Partitions(context.Context) (int, error) { return len(j.node.all()), nil }

// MaxRecordBytes implements log.Writer.
func (*embeddedJournal) MaxRecordBytes() int { return embedded.MaxRecordBytes }

// Append implements log.Writer. It also waits until queries see the records, which holds writers to the consumer's pace.
func (j *embeddedJournal) Append(ctx context.Context, partition int, records [][]byte) error {
	p := j.node.all()[partition]
	if err := errors.Join(j.node.checkDisk(), p.AwaitRoom(ctx)); err != nil {
		return err
	}
	end, err := p.log.(*embedded.Log).Append(records)
	if err != nil {
		return err
	}
	_ = p.AwaitApplied(ctx, end) // the records are durable either way, and an error would have them sent again
	return nil
}
