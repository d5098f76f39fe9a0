package doctorcmd

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/cli/cmdutil"
	"github.com/sluice/sluice/internal/job"
	"github.com/sluice/sluice/internal/liverules/history"
	"github.com/sluice/sluice/internal/plugin"
	"github.com/sluice/sluice/internal/poll"
	"github.com/sluice/sluice/internal/poll/dberr"
	"github.com/sluice/sluice/internal/rules"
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
			remedy := v.remedyForRefusal(refused) // RulesError replaces the errors in the slice.
			v.report.Fault(cmdutil.RulesError(refused).Error(), remedy)
			continue
		}
		for _, change := range loaded.Held {
			v.report.Fault(explainHeld(change))
		}
		if len(loaded.Held) > 0 {
			v.report.OK("rules in force meanwhile: %d, version %s", len(loaded.Rules.Rules()), loaded.Rules.Version())
		} else {
			v.report.OK("they load and compile: %d of them, version %s", len(loaded.Rules.Rules()), loaded.Rules.Version())
		}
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

func (v *visit) remedyForRefusal(refused []error) string {
	faults, _ := errors.AsType[rules.Errors](refused[0])
	switch {
	case v.invalid:
		return "Mend the config's faults above first: they may be the cause."
	case slices.Contains(faults, rules.ErrEmpty):
		return "Add a rule; a disabled one will do. Until then the gate is shut, in a running job too, and records wait."
	}
	return "Mend that where the rules or the table are kept. Until then a running job keeps its last good ones, " +
		"and a replica that starts waits at the gate, unless it finds them in the job's history or a cache."
}

func explainHeld(change history.Change) (finding, remedy string) {
	subject := "a row with no id"
	if ids := change.IDs(); len(ids) > 0 {
		subject = few(ids)
	}
	lines := []string{fmt.Sprintf("the change to %s is held", subject)}
	remedy = "Mend, disable or delete each broken row, or use `sluice rules rollback`. Other changes take effect meanwhile."
	if len(change.Withdrawn) > 0 {
		lines = append(lines, fmt.Sprintf("it disables or deletes %s, whose records fail meanwhile", few(change.Withdrawn)))
		remedy += " Afterwards, `sluice replay` brings back the records that failed."
	}
	for _, fault := range change.Faults {
		lines = slices.AppendSeq(lines, strings.SplitSeq(fault.Render(), "\n"))
	}
	for i, line := range lines {
		lines[i] = cmdutil.Printable(line) // Whoever writes a row must not control the terminal.
	}
	return strings.Join(lines, "\n"), remedy
}
