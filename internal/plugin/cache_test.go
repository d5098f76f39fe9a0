package plugin_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	_ "github.com/redpanda-data/benthos/v4/public/components/io"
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
