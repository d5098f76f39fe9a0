// Package redisfields declares the config fields that say how to reach Redis, once for the input and the cache.
package redisfields

import (
	"cmp"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/plugin"
	"github.com/sluice/sluice/internal/poll/dberr"
)

// The client would print each failure to stderr, beside the log, where we report it anyway.
func init() { logging.Disable() }

// Fields gives url and tls.
func Fields() []*service.ConfigField {
	return []*service.ConfigField{
		service.NewStringField("url").Description("The server, with any user, password and database number. `rediss://` uses TLS.").
			Example("redis://localhost:6379").Example("rediss://etl:${PASSWORD}@redis:6379/1").Secret(),
		service.NewTLSToggledField("tls"),
	}
}

// Read reads the fields that Fields gives.
func Read(f *plugin.Fields) *redis.Options {
	url := f.Text("url")
	options, err := redis.ParseURL(url)
	if err != nil || dberr.SpillsPassword(url) {
		f.RefuseLocal("url", dberr.BadAddress("url", "redis://user:password@host:6379/0"+dberr.EscapeHint))
		return nil
	}
	options.TLSConfig, options.ContextTimeoutEnabled = cmp.Or(f.TLS(), options.TLSConfig), true
	return options
}
