package backend

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.uber.org/zap"

	"github.com/spanieldb/spaniel/backend/internal/metadata"
	"github.com/spanieldb/spaniel/backend/log"
	"github.com/spanieldb/spaniel/backend/node"
)

// DefaultID is the extension that the exporter and the receiver use unless told otherwise.
var DefaultID = component.NewID(metadata.Type)

// Storage is the extension. It starts before the components that use it, and stops after them.
type Storage struct {
	config    *Config
	logger    *zap.Logger
	telemetry *metadata.TelemetryBuilder
	node      *node.Node
	ready     atomic.Bool
	closing   sync.Once
}

// Find gives the extension that a component's storage key names.
func Find(host component.Host, id component.ID) (*Storage, error) {
	storage, ok := host.GetExtensions()[id].(*Storage)
	if !ok {
		return nil, fmt.Errorf("storage: %q must be a %s extension that is listed in service::extensions", id, metadata.Type)
	}
	return storage, nil
}

// Start opens the data folder and replays its log.
func (s *Storage) Start(ctx context.Context, _ component.Host) error {
	options, err := s.config.nodeOptions(ctx, s.logger, metrics{s.telemetry})
	if err != nil {
		return err
	}
	if s.node, err = node.Open(ctx, options); err != nil {
		return fmt.Errorf("directory %s: %w", options.Folder, err)
	}
	s.logger.Info("Storage is open", zap.String("directory", options.Folder))
	return metrics{s.telemetry}.observe(s.node)
}

// Shutdown closes the data folder. It is safe twice, and without Start.
func (s *Storage) Shutdown(context.Context) (err error) {
	s.closing.Do(func() {
		if s.telemetry.Shutdown(); s.node != nil {
			err = s.node.Close()
		}
	})
	return err
}

// Node is the open data folder.
func (s *Storage) Node() *node.Node { return s.node }

// Log is where the exporter writes.
func (s *Storage) Log() log.Writer { return s.node.Log() }

// CheckQueryTimeout gives an error if a query could outlast the segments that it reads.
func (s *Storage) CheckQueryTimeout(timeout time.Duration) error {
	if s3 := s.config.S3.Get(); s3 != nil && s3.DeletionDelay <= timeout {
		return fmt.Errorf("query_timeout is %v, but must be less than s3::deletion_delay, which is %v", timeout, s3.DeletionDelay)
	}
	return nil
}

// Ready implements extensioncapabilities.PipelineWatcher.
func (s *Storage) Ready() error {
	s.ready.Store(true)
	return nil
}

// NotReady implements extensioncapabilities.PipelineWatcher.
func (s *Storage) NotReady() error {
	s.ready.Store(false)
	return nil
}

// IsReady reports whether every receiver of the collector is listening.
func (s *Storage) IsReady() bool { return s.ready.Load() }
