// Package redisspec declares the config fields that say how to reach Redis, once for the input and the cache.
package redisspec

import (
	"fmt"
	"strings"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redpanda-data/benthos/v4/public/service"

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

// Parse reads the fields that Fields declares.
func Parse(conf *service.ParsedConfig) (*redis.Options, error) {
	url, err := conf.FieldString("url")
	if err != nil {
		return nil, err
	}
	options, err := redis.ParseURL(strings.TrimSpace(url))
	if err != nil || dberr.SpillsPassword(url) {
		return nil, dberr.BadAddress("url", "redis://user:password@host:6379/0"+dberr.EscapeHint)
	}
	tlsConf, enabled, err := conf.FieldTLSToggled("tls")
	if err != nil {
		return nil, fmt.Errorf("tls: %w", err)
	}
	if enabled {
		options.TLSConfig = tlsConf
	}
	options.ContextTimeoutEnabled = true
	return options, nil
}
