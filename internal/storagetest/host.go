// Package storagetest gives the tests of the components a running spaniel_storage extension.
package storagetest

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/extensiontest"

	"github.com/spanieldb/spaniel/backend"
)

// Host is a component.Host with one extension, under backend.DefaultID.
type Host struct{ Storage *backend.Storage }

// NewHost starts the extension on an empty folder, and stops it when the test ends.
// Each change is applied to the default configuration first.
func NewHost(t testing.TB, changes ...func(*backend.Config)) Host {
	t.Helper()
	factory := backend.NewFactory()
	config := factory.CreateDefaultConfig().(*backend.Config)
	config.Directory, config.Disk.MinFreeMiB = t.TempDir(), 0
	for _, change := range changes {
		change(config)
	}
	require.NoError(t, config.Validate())
	created, err := factory.Create(t.Context(), extensiontest.NewNopSettings(factory.Type()), config)
	require.NoError(t, err)

	host := Host{Storage: created.(*backend.Storage)}
	require.NoError(t, host.Storage.Start(t.Context(), host))
	t.Cleanup(func() { require.NoError(t, host.Storage.Shutdown(context.Background())) })
	require.NoError(t, host.Storage.Ready())
	return host
}

// GetExtensions implements component.Host.
func (h Host) GetExtensions() map[component.ID]component.Component {
	return map[component.ID]component.Component{backend.DefaultID: h.Storage}
}
