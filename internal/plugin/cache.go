package plugin

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// CacheEntry is one key of a cache resource.
type CacheEntry struct {
	res        *service.Resources
	cache, key string
	life       *time.Duration // nil is the cache's default
	torn       atomic.Bool    // the key may hold only a part of the value, and the copy is whole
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
	return &CacheEntry{res: res, cache: cache, key: key, life: life}, res.AccessCache(context.Background(), cache, func(service.Cache) {})
}

const (
	// copySuffix names the key that takes each value first. No label or table name gives an @ in a key.
	copySuffix = "@copy"
	// maxKeptCopy keeps a large table from taking twice its room for longer than a save.
	maxKeptCopy = 1 << 20
)

// Load gives nil if the key has no value. An empty value is not nil.
func (e *CacheEntry) Load(ctx context.Context) (value []byte, err error) {
	err = e.use(ctx, func(cache service.Cache) error {
		if value, err = valueIn(ctx, cache, e.key); value == nil {
			return err
		}
		copied, err := valueIn(ctx, cache, e.key+copySuffix)
		torn := len(copied) > len(value) && bytes.HasPrefix(copied, value)
		if torn {
			value = copied
		}
		e.torn.Store(torn)
		return err
	})
	return value, err
}

func valueIn(ctx context.Context, cache service.Cache, key string) ([]byte, error) {
	value, err := cache.Get(ctx, key)
	switch {
	case errors.Is(err, service.ErrKeyNotFound):
		return nil, nil
	case err == nil && value == nil:
		return []byte{}, nil
	}
	return value, err
}

// Save sets the key's value. A cache may be killed when it has written only a part, as the file cache can. So the value
// is written twice, and one of the two is always whole.
func (e *CacheEntry) Save(ctx context.Context, value []byte) error {
	keys := []string{e.key + copySuffix, e.key}
	if e.torn.Load() { // The copy is the only whole one, and must not be written first.
		slices.Reverse(keys)
	}
	return e.use(ctx, func(cache service.Cache) error {
		for i, key := range keys {
			if i > 0 { // If this write fails, the next save must spare the value that was just written.
				e.torn.Store(key == e.key)
			}
			if err := cache.Set(ctx, key, value, e.life); err != nil {
				return err
			}
		}
		e.torn.Store(false)
		if len(value) > maxKeptCopy {
			return cache.Delete(ctx, e.key+copySuffix)
		}
		return nil
	})
}

func (e *CacheEntry) use(ctx context.Context, work func(service.Cache) error) (err error) {
	unreachable := e.res.AccessCache(ctx, e.cache, func(cache service.Cache) { err = work(cache) })
	if err := cmp.Or(unreachable, err); err != nil {
		return fmt.Errorf("key %s of %s: %w", e.key, e.cache, err)
	}
	return nil
}
