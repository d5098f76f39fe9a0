package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// CacheEntry is one key of a cache resource.
type CacheEntry struct {
	res        *service.Resources
	cache, key string
	life       *time.Duration // nil is the cache's default
}

// NewCacheEntry builds the cache, unless that has been done. Benthos builds it at its first use, under a read lock, and so
// twice if two goroutines meet there: what one of them saves is then lost.
func NewCacheEntry(res *service.Resources, cache, key string, life *time.Duration) (*CacheEntry, error) {
	runtime := RuntimeOf(res)
	runtime.buildingCache.Lock()
	defer runtime.buildingCache.Unlock()
	if !res.HasCache(cache) {
		return nil, fmt.Errorf("no cache resource has the label %q", cache)
	}
	return &CacheEntry{res, cache, key, life}, res.AccessCache(context.Background(), cache, func(service.Cache) {})
}

// Load gives nil if the key has no value. An empty value is not nil.
func (e *CacheEntry) Load(ctx context.Context) (value []byte, err error) {
	unreachable := e.res.AccessCache(ctx, e.cache, func(cache service.Cache) { value, err = cache.Get(ctx, e.key) })
	if errors.Is(err, service.ErrKeyNotFound) {
		return nil, nil
	}
	if value == nil {
		value = []byte{}
	}
	return value, e.named(cmp.Or(unreachable, err))
}

// Save sets the key's value.
func (e *CacheEntry) Save(ctx context.Context, value []byte) (err error) {
	unreachable := e.res.AccessCache(ctx, e.cache, func(cache service.Cache) { err = cache.Set(ctx, e.key, value, e.life) })
	return e.named(cmp.Or(unreachable, err))
}

func (e *CacheEntry) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("key %s of %s: %w", e.key, e.cache, err)
}
