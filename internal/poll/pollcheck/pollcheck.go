// Package pollcheck tries a poll input of a config file against its store, for `sluice doctor`.
package pollcheck

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/inputs/mongodbpoll"
	"github.com/sluice/sluice/inputs/redispoll"
	"github.com/sluice/sluice/inputs/sqlpoll"
	"github.com/sluice/sluice/internal/configfile"
	"github.com/sluice/sluice/internal/poll/dberr"
)

var checks = map[string]func(context.Context, *service.ParsedConfig) error{
	"sql_poll": sqlpoll.Check, "redis_poll": redispoll.Check, "mongodb_poll": mongodbpoll.Check,
}

// Inputs lists the poll inputs of a config, wherever they are nested.
func Inputs(config *configfile.Config) []*configfile.Component {
	return config.Find(configfile.Input, slices.Collect(maps.Keys(checks))...)
}

// Check connects, tries the query and, for a cursor, the grant and the first page. It changes nothing, and gives the
// first fault that it meets, or nil.
func Check(ctx context.Context, input *configfile.Component) *dberr.Fault {
	conf, stop, err := input.Open(slog.New(slog.DiscardHandler))
	if err != nil {
		return &dberr.Fault{Cause: err.Error(), Remedy: "correct the config"}
	}
	defer stop()
	if err = checks[input.Name](ctx, conf); err == nil {
		return nil
	}
	if fault, ok := errors.AsType[*dberr.Fault](err); ok {
		return fault
	}
	fault := &dberr.Fault{Cause: err.Error(), Remedy: "correct the input's fields, or let its user read what they name"}
	if errors.Is(err, dberr.ErrUnreachable) {
		fault.Remedy = "check that the server runs, and the address, user and password that the input gives"
	} else if errors.Is(err, context.DeadlineExceeded) {
		fault.Remedy = "give the query an index, or raise timeout"
	}
	return fault
}
