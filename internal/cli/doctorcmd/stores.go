package doctorcmd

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
	"github.com/sluice/sluice/internal/cli/rulescmd"
	"github.com/sluice/sluice/internal/configfile"
	"github.com/sluice/sluice/internal/poll"
)

var pollChecks = map[string]func(context.Context, *service.ParsedConfig) error{
	"sql_poll": sqlpoll.Check, "redis_poll": redispoll.Check, "mongodb_poll": mongodbpoll.Check,
}

func (v *visit) checkStores(ctx context.Context) {
	for _, input := range v.config.Find(configfile.Input, slices.Collect(maps.Keys(pollChecks))...) {
		if !complete(input) {
			continue
		}
		v.report.Section("Database of %s", input)
		err := v.checkPoll(ctx, input)
		if err == nil {
			v.report.OK("it answers, and can be polled")
			continue
		}
		v.sick = append(v.sick, input)
		if fault, known := errors.AsType[*poll.Fault](err); known {
			v.report.Fault(fault.Cause, fault.Remedy)
		} else if errors.Is(err, poll.ErrUnreachable) || errors.Is(err, context.DeadlineExceeded) {
			v.report.Fault(err.Error(), "Check that the database is up and reachable from here, and the address, user and password in the config.")
		} else {
			v.report.Fault(err.Error(), "Mend the input's fields, or create what its query reads and let this user read it.")
		}
	}
}

func (v *visit) checkPoll(ctx context.Context, input *configfile.Component) error {
	conf, stop, err := input.Open(slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, v.timeout)
	defer cancel()
	return pollChecks[input.Name](ctx, conf)
}

func (v *visit) checkRules(ctx context.Context) {
	for _, processor := range v.config.Find(configfile.Processor, "rules") {
		if !complete(processor) || slices.ContainsFunc(processor.Tree(), func(c *configfile.Component) bool { return slices.Contains(v.sick, c) }) {
			continue
		}
		v.report.Section("Rules of %s", processor)
		ctx, cancel := context.WithTimeout(ctx, v.timeout)
		loaded, err := rulescmd.Load(ctx, processor)
		cancel()
		if err != nil {
			v.report.Fault(err.Error(), "Mend that where the rules or the table are kept. Until then a running job keeps its last good ones, and a new one waits at the gate.")
			continue
		}
		v.report.OK("they load and compile: %d of them, version %s", len(loaded.Rules.Rules()), loaded.Rules.Version())
		for _, name := range slices.Sorted(maps.Keys(loaded.Tables)) {
			v.report.OK("table %s loads; rows: %d", name, loaded.Tables[name].Len())
		}
		v.targets = slices.AppendSeq(v.targets, maps.Keys(loaded.Rules.FixedTargets()))
		// An earlier processor may change the topic.
		if slices.Index(v.config.Processors, processor) == 0 && v.config.Input != nil && len(v.config.Input.Children) == 0 {
			v.named = loaded.Rules.Names
		}
	}
}
