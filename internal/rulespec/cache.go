package rulespec

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"sync"
	"sync/atomic"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/bridge"
	"github.com/sluice/sluice/internal/snapshot"
)

// cacheEntry is one key of a Benthos cache resource.
type cacheEntry struct {
	res        *service.Resources
	cache, key string
}

// newCacheEntry gives nil if the processor has no cache.
func newCacheEntry(conf *service.ParsedConfig, feed string) (snapshot.Cache, error) {
	cache, err := conf.FieldString("cache")
	if err != nil || cache == "" {
		return nil, err
	}
	res := conf.Resources()
	if err := bridge.BuildCache(res, cache); err != nil {
		return nil, fmt.Errorf("cache: %w", err)
	}
	// The file cache makes a path of the key. No label can be "-".
	return &cacheEntry{res, cache, "sluice." + cmp.Or(res.Label(), "-") + "." + url.QueryEscape(feed)}, nil
}

func (e *cacheEntry) Get(ctx context.Context) (value []byte, err error) {
	missing := e.res.AccessCache(ctx, e.cache, func(cache service.Cache) { value, err = cache.Get(ctx, e.key) })
	return value, e.named(cmp.Or(missing, err))
}

func (e *cacheEntry) Set(ctx context.Context, value []byte) (err error) {
	missing := e.res.AccessCache(ctx, e.cache, func(cache service.Cache) { err = cache.Set(ctx, e.key, value, nil) })
	return e.named(cmp.Or(missing, err))
}

func (e *cacheEntry) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("key %s of %s: %w", e.key, e.cache, err)
}

type claim struct{ cache, label string }

// ClaimCache refuses a processor whose keys another one uses: after a restart, one would run on the other's rules.
func ClaimCache(conf *service.ParsedConfig) (release func(), err error) {
	cache, err := conf.FieldString("cache")
	if err != nil || cache == "" {
		return func() {}, err
	}
	res := conf.Resources()
	value, _ := res.GetOrSetGeneric(claim{cache, res.Label()}, new(atomic.Bool))
	taken := value.(*atomic.Bool)
	if !taken.CompareAndSwap(false, true) {
		return nil, fmt.Errorf("cache: another rules processor saves its snapshots in %q under the same keys; give each a label of its own", cache)
	}
	return sync.OnceFunc(func() { taken.Store(false) }), nil
}
