package backend_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/extension/extensiontest"

	"github.com/spanieldb/spaniel/backend"
	"github.com/spanieldb/spaniel/internal/storagetest"
)

func create(t *testing.T, directory string) *backend.Storage {
	factory := backend.NewFactory()
	config := factory.CreateDefaultConfig().(*backend.Config)
	config.Directory = directory
	created, err := factory.Create(t.Context(), extensiontest.NewNopSettings(factory.Type()), config)
	require.NoError(t, err)
	return created.(*backend.Storage)
}

func TestShutdownIsSafeTwiceAndWhateverBecameOfStart(t *testing.T) {
	directory, host := filepath.Join(t.TempDir(), "not", "yet"), componenttest.NewNopHost()
	started, refused, unstarted, next := create(t, directory), create(t, directory), create(t, directory), create(t, directory)
	require.NoError(t, started.Start(t.Context(), host))
	require.ErrorContains(t, refused.Start(t.Context(), host), "directory "+directory)
	for _, s := range []*backend.Storage{unstarted, refused, started} {
		require.NoError(t, s.Shutdown(t.Context()))
		require.NoError(t, s.Shutdown(t.Context()))
	}
	require.NoError(t, next.Start(t.Context(), host))
	require.NoError(t, next.Shutdown(t.Context()))
}

func TestTheDefaultDirectoryIsTheUsersOwn(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	for data, want := range map[string]string{"": ".local/share/spaniel", filepath.Join(home, "data"): "data/spaniel"} {
		t.Setenv("XDG_DATA_HOME", data)
		s := create(t, "")
		require.NoError(t, s.Start(t.Context(), componenttest.NewNopHost()))
		require.NoError(t, s.Shutdown(t.Context()))
		info, err := os.Stat(filepath.Join(home, want))
		require.NoError(t, err)
		assert.Equal(t, os.FileMode(0o700), info.Mode().Perm())
	}
}

func TestFindNamesTheExtensionThatIsNotThere(t *testing.T) {
	host := storagetest.NewHost(t)
	found, err := backend.Find(host, backend.DefaultID)
	require.NoError(t, err)
	assert.Same(t, host.Storage, found)
	_, err = backend.Find(host, component.NewIDWithName(backend.DefaultID.Type(), "other"))
	assert.ErrorContains(t, err, `storage: "spaniel_storage/other"`)
}

func TestValidateNamesTheKey(t *testing.T) {
	for key, values := range map[string][]any{
		"partitions":                 {0, 257},
		"retention":                  {"0s", "-1h"},
		"disk::min_free_mib":         {-1},
		"disk::drop_oldest_over_mib": {-1},
		"segments::max_rows":         {0, 1 << 30},
		"segments::max_head_mib":     {0, 4096},
		"segments::max_age":          {"1ms", "25h"},
		"segments::block_rows":       {0, 8193},
		"duplicates::window":         {"0s"},
		"duplicates::max_spans":      {0},
		"queries::memory_mib":        {7, 4097},
		"queries::total_memory_mib":  {100}, // below that of one query
		"queries::cache_mib":         {0},
		"queries::max_lag":           {"0s"},
	} {
		for _, value := range values {
			config := backend.NewFactory().CreateDefaultConfig().(*backend.Config)
			require.NoError(t, config.Validate())
			require.NoError(t, confmap.NewFromStringMap(map[string]any{key: value}).Unmarshal(config))
			assert.ErrorContains(t, config.Validate(), key+" is ", value)
		}
	}
}
