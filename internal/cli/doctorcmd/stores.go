package doctorcmd

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/cli/cmdutil"
	"github.com/sluice/sluice/internal/job"
	"github.com/sluice/sluice/internal/plugin"
	"github.com/sluice/sluice/internal/poll"
	"github.com/sluice/sluice/internal/poll/dberr"
)

func (v *visit) checkStores(ctx context.Context) {
	for _, input := range v.job.AllInputs {
		if input.Poll == nil {
			continue
		}
		if !isSound(input.Component) {
			v.faulty = append(v.faulty, input.Component)
			continue
		}
		v.report.Section("Database of %s", input)
		checking, cancel := context.WithTimeout(ctx, v.timeout)
		err := input.Poll.Check(checking)
		cancel()
		if err == nil {
			v.report.OK("it answers, and can be polled")
			v.nameLimits(ctx, input.Poll)
			continue
		}
		v.faulty = append(v.faulty, input.Component)
		v.report.Fault(explainPoll(err))
	}
}

// nameLimits lists what a cursor can still miss. Every cursor has some limit, so they do not count as warnings.
func (v *visit) nameLimits(ctx context.Context, settings *plugin.Poll) {
	limits, err := v.limitsOf(ctx, settings)
	if err != nil {
		v.report.Warn(explainPoll(err))
	}
	for _, limit := range limits {
		v.report.line("limit", limit)
	}
}

func (v *visit) limitsOf(ctx context.Context, settings *plugin.Poll) ([]string, error) {
	source, err := settings.Open()
	if err != nil {
		return nil, err
	}
	defer source.Close()
	limited, ok := source.(poll.Limited)
	if !ok {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, v.timeout)
	defer cancel()
	return limited.Limits(ctx)
}

func explainPoll(err error) (finding, remedy string) {
	switch fault, known := errors.AsType[*dberr.Fault](err); {
	case known:
		return fault.Cause, capitalized(fault.Remedy)
	case errors.Is(err, dberr.ErrUnreachable):
		return err.Error(), "Check that the server runs, and the address, user and password that the input gives"
	case errors.Is(err, context.DeadlineExceeded):
		return err.Error(), "Give the query an index, or raise timeout"
	}
	return err.Error(), "Correct the input's fields, or let its user read what they name"
}

func capitalized(text string) string {
	first := min(len(text), 1)
	return strings.ToUpper(text[:first]) + text[first:]
}

func (v *visit) checkRules(ctx context.Context) {
	for _, processor := range v.job.Rules {
		if !isSound(processor.Component) || slices.ContainsFunc(processor.Tree(), func(c *job.Component) bool { return slices.Contains(v.faulty, c) }) {
			continue
		}
		v.report.Section("Rules of %s", processor)
		ctx, cancel := context.WithTimeout(ctx, v.timeout)
		loaded, refused := processor.Load(ctx, nil)
		cancel()
		if refused != nil {
			remedy := "Mend that where the rules or the table are kept. Until then a running job keeps its last good ones, and a new one waits at the gate."
			if v.invalid {
				remedy = "Mend the config's faults above first: they may be the cause."
			}
			v.report.Fault(cmdutil.RulesError(refused).Error(), remedy)
			continue
		}
		v.report.OK("they load and compile: %d of them, version %s", len(loaded.Rules.Rules()), loaded.Rules.Version())
		for _, name := range slices.Sorted(maps.Keys(loaded.Tables)) {
			v.report.OK("table %s loads; rows: %d", name, loaded.Tables[name].Len())
		}
		for _, rule := range loaded.Rules.Rules() {
			if rule.Enabled && strings.Contains(rule.TargetTopic, "{{") {
				v.templated = append(v.templated, rule.TargetTopic)
			}
		}
		v.targets = slices.AppendSeq(v.targets, maps.Keys(loaded.Rules.FixedTargets()))
		if v.job.SeesInputAsRead(processor) {
			v.named = loaded.Rules.Names
		}
	}
}
