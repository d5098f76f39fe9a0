package plugin_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	_ "github.com/redpanda-data/benthos/v4/public/components/io"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/plugin"
)

// The file cache empties a file and then fills it, so a kill leaves any part of the value.
func TestASaveThatIsCutShortLeavesThatValueOrTheOneBefore(t *testing.T) {
	dir := t.TempDir()
	res, stop, err := plugin.OpenResources(fmt.Sprintf("cache_resources: [{label: disk, file: {directory: %q}}]", dir), slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	defer func() { assert.NoError(t, stop(t.Context())) }()
	entry, err := plugin.NewCacheEntry(res, "disk", "orders", nil)
	require.NoError(t, err)
	load := func() string {
		value, err := entry.Load(t.Context())
		require.NoError(t, err)
		return string(value)
	}
	const before, next = `{"after":[9]}`, `{"after":[10]}`
	for n := range len(next) {
		require.NoError(t, entry.Save(t.Context(), []byte(next)))
		require.NoError(t, os.Truncate(filepath.Join(dir, "orders"), int64(n)))
		assert.Equal(t, next, load())

		require.NoError(t, entry.Save(t.Context(), []byte(before)))
		require.NoError(t, os.WriteFile(filepath.Join(dir, "orders@copy"), []byte(next[:n]), 0o600))
		assert.Equal(t, before, load())
	}
	require.NoError(t, os.Remove(filepath.Join(dir, "orders")))
	assert.Empty(t, load(), "a key that was deleted stays so")
}

// fullDisk is a cache that empties a key and then fails to fill it, once it has taken so many values.
type fullDisk struct {
	service.Cache
	values map[string][]byte
	room   int
}

func (d *fullDisk) Close(context.Context) error { return nil }

func (d *fullDisk) Get(_ context.Context, key string) ([]byte, error) { return d.values[key], nil }

func (d *fullDisk) Set(_ context.Context, key string, value []byte, _ *time.Duration) error {
	if d.room == 0 {
		d.values[key] = nil
		return errors.New("no space left on device")
	}
	d.values[key] = value
	d.room--
	return nil
}

func TestSavesThatFailOneAfterAnotherLeaveAWholeValue(t *testing.T) {
	disk := &fullDisk{values: map[string][]byte{}}
	require.NoError(t, service.RegisterCache("full", service.NewConfigSpec(), func(*service.ParsedConfig, *service.Resources) (service.Cache, error) { return disk, nil }))
	res, stop, err := plugin.OpenResources("cache_resources: [{label: disk, full: {}}]", slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	defer func() { assert.NoError(t, stop(t.Context())) }()
	for _, rooms := range [][]int{{1, 0}, {1, 1, 0}, {0, 1, 0}} {
		entry, err := plugin.NewCacheEntry(res, "disk", "orders", nil)
		require.NoError(t, err)
		disk.room = 2
		require.NoError(t, entry.Save(t.Context(), []byte("before")))
		for _, disk.room = range rooms {
			require.Error(t, entry.Save(t.Context(), []byte("next")))
		}
		value, err := entry.Load(t.Context())
		require.NoError(t, err)
		assert.Contains(t, []string{"before", "next"}, string(value), rooms)
	}
}
