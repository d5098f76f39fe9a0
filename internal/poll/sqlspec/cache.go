package sqlspec

import (
	"context"
	"errors"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/poll/cursor"
)

// cursorLife overrides a cache's default, which may be minutes: a cursor that expired would replay or skip the table.
const cursorLife = 10 * 365 * 24 * time.Hour

type cacheStore struct {
	res        *service.Resources
	cache, key string
}

// CacheStore gives the store of a cursor that has a Cache.
func (c *Cursor) CacheStore(res *service.Resources) cursor.Store {
	return cacheStore{res, c.Cache, c.Label}
}

func (s cacheStore) Load(ctx context.Context) (value []byte, err error) {
	unreachable := s.res.AccessCache(ctx, s.cache, func(cache service.Cache) { value, err = cache.Get(ctx, s.key) })
	if errors.Is(err, service.ErrKeyNotFound) {
		return nil, nil
	}
	return append([]byte{}, value...), errors.Join(unreachable, err) // an empty value is a damaged cursor, not a missing one
}

func (s cacheStore) Save(ctx context.Context, value []byte) (err error) {
	unreachable := s.res.AccessCache(ctx, s.cache, func(cache service.Cache) { err = cache.Set(ctx, s.key, value, new(cursorLife)) })
	return errors.Join(unreachable, err)
}
