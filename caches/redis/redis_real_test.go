//go:build real

package redis_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	_ "github.com/sluice/sluice/caches/redis"
	"github.com/sluice/sluice/internal/poll/polltest"
)

func TestTheCacheKeepsBytesUnderItsPrefix(t *testing.T) {
	r, ctx, builder := polltest.NewRedis(t), t.Context(), service.NewResourceBuilder()
	require.NoError(t, builder.AddCacheYAML(fmt.Sprintf("{label: shared, redis: {url: %q, prefix: %q, default_ttl: 1h}}", r.URL, r.Name)))
	res, stop, err := builder.Build()
	require.NoError(t, err)
	defer func() { _ = stop(context.Background()) }()

	require.NoError(t, res.AccessCache(ctx, "shared", func(cache service.Cache) {
		_, err := cache.Get(ctx, "k")
		assert.ErrorIs(t, err, service.ErrKeyNotFound)
		assert.NoError(t, cache.Add(ctx, "k", []byte("\x00\xff"), nil))
		assert.ErrorIs(t, cache.Add(ctx, "k", nil, nil), service.ErrKeyAlreadyExists)
		value, err := cache.Get(ctx, "k")
		assert.NoError(t, err)
		assert.Equal(t, "\x00\xff", string(value))
		assert.InDelta(t, 1, r.Client.TTL(ctx, r.Name+"k").Val().Hours(), 0.1)

		assert.NoError(t, cache.Set(ctx, "k", nil, new(48*time.Hour)))
		assert.InDelta(t, 48, r.Client.TTL(ctx, r.Name+"k").Val().Hours(), 0.1)
		assert.NoError(t, cache.Delete(ctx, "k"))
		assert.Zero(t, r.Client.Exists(ctx, r.Name+"k").Val())
	}))
}
