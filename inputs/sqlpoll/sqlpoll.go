// Package sqlpoll registers the sql_poll input.
package sqlpoll

import (
	"context"
	"fmt"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/bridge"
	"github.com/sluice/sluice/internal/poll/cursor"
	"github.com/sluice/sluice/internal/poll/pollinput"
	"github.com/sluice/sluice/internal/poll/sqlspec"
)

func spec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Categories("Services").
		Summary("Runs a query on MySQL, PostgreSQL or SQLite again and again, and emits its rows as JSON.").
		Description("Each poll emits every row, or with a `cursor` only the new and changed ones. Values arrive exactly as stored, with the columns in their order. A database that is down is waited for.").
		Fields(sqlspec.QueryFields()...).
		Fields(pollinput.Fields()...).
		Field(sqlspec.CursorField())
}

func init() {
	service.MustRegisterBatchInput("sql_poll", spec(), newInput)
}

func newInput(conf *service.ParsedConfig, res *service.Resources) (service.BatchInput, error) {
	if !sqlspec.HasCursor(conf) {
		query, err := sqlspec.ParseQuery(conf)
		if err != nil {
			return nil, err
		}
		return pollinput.New(conf, query)
	}
	if err := bridge.Admit(res); err != nil {
		return nil, err
	}
	c, err := sqlspec.ParseCursor(conf)
	if err != nil {
		return nil, err
	}
	if c.CommitWith != "" {
		return pollinput.NewCommitted(conf, &cursor.Committed{Reader: c.Reader, Start: c.Start}, c.Place, c.CommitWith)
	}
	if err := bridge.BuildCache(res, c.Cache); err != nil {
		c.Reader.Close()
		return nil, fmt.Errorf("cursor.cache: %w", err)
	}
	return pollinput.NewCached(conf, &cursor.Cached{Reader: c.Reader, Store: c.CacheStore(res), Start: c.Start})
}

// Check tries the config of a sql_poll input against its database, and changes nothing.
func Check(ctx context.Context, conf *service.ParsedConfig) error {
	if !sqlspec.HasCursor(conf) {
		query, err := sqlspec.ParseQuery(conf)
		if err != nil {
			return err
		}
		return pollinput.Check(ctx, conf, query)
	}
	c, err := sqlspec.ParseCursor(conf)
	if err != nil {
		return err
	}
	c.Reader.Seek(c.Start.After)
	return pollinput.Check(ctx, conf, c.Reader)
}
