// Package redis registers the redis cache.
package redis

import (
	"context"
	"errors"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/plugin"
	"github.com/sluice/sluice/internal/plugin/redisfields"
)

func spec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Categories("Services").
		Summary("Keeps values in Redis, where replicas can share their snapshots and cursors.").
		Description("For cursors, give the server persistence and `maxmemory-policy noeviction`.").
		Fields(redisfields.Fields()...).
		Fields(
			service.NewStringField("prefix").
				Description("Goes before each key, and names the job: give each job its own. Processes with the same one are replicas, and share their cursors and snapshots.").
				Example("orders:"),
			service.NewDurationField("default_ttl").Description("How long a value lasts if its writer does not say. Unset, it does not expire.").
				Optional().Advanced(),
		)
}

func init() {
	service.MustRegisterCache("redis", spec(), newCache)
}

type cache struct {
	client     *goredis.Client
	prefix     string
	defaultTTL time.Duration
}

func newCache(conf *service.ParsedConfig, _ *service.Resources) (service.Cache, error) {
	f := &plugin.Fields{Conf: conf}
	options, c := redisfields.Read(f), &cache{defaultTTL: f.Duration("default_ttl")}
	if c.prefix, _ = conf.FieldString("prefix"); c.prefix == "" {
		f.Refuse("prefix", "prefix must name the job, or two jobs on one server would share a cursor and skip each other's rows")
	}
	if f.Err() != nil {
		return nil, f.Err()
	}
	c.client = goredis.NewClient(options)
	return c, nil
}

func (c *cache) life(ttl *time.Duration) time.Duration {
	if ttl == nil {
		ttl = &c.defaultTTL
	}
	return max(*ttl, 0) // the client gives negative ones other meanings
}

func (c *cache) Get(ctx context.Context, key string) ([]byte, error) {
	value, err := c.client.Get(ctx, c.prefix+key).Bytes()
	if errors.Is(err, goredis.Nil) {
		return nil, service.ErrKeyNotFound
	}
	return value, err
}

func (c *cache) Set(ctx context.Context, key string, value []byte, ttl *time.Duration) error {
	return c.client.Set(ctx, c.prefix+key, value, c.life(ttl)).Err()
}

func (c *cache) Add(ctx context.Context, key string, value []byte, ttl *time.Duration) error {
	added, err := c.client.SetNX(ctx, c.prefix+key, value, c.life(ttl)).Result()
	if err == nil && !added {
		return service.ErrKeyAlreadyExists
	}
	return err
}

func (c *cache) Delete(ctx context.Context, key string) error {
	return c.client.Del(ctx, c.prefix+key).Err()
}

func (c *cache) Close(context.Context) error { return c.client.Close() }
