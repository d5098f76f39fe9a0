package doctorcmd

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/cli/rulescmd"
	"github.com/sluice/sluice/internal/configfile"
	"github.com/sluice/sluice/internal/poll/pollcheck"
)

func (v *visit) checkStores(ctx context.Context) {
	for _, input := range pollcheck.Inputs(v.config) {
		if !complete(input) {
			continue
		}
		v.report.Section("Database of %s", input)
		ctx, cancel := context.WithTimeout(ctx, v.timeout)
		fault := pollcheck.Check(ctx, input)
		cancel()
		if fault == nil {
			v.report.OK("it answers, and can be polled")
			continue
		}
		v.sick = append(v.sick, input)
		v.report.Fault(fault.Cause, capitalized(fault.Remedy))
	}
}

func capitalized(text string) string {
	first := min(len(text), 1)
	return strings.ToUpper(text[:first]) + text[first:]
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
			remedy := "Mend that where the rules or the table are kept. Until then a running job keeps its last good ones, and a new one waits at the gate."
			if v.invalid {
				remedy = "Mend the config's faults above first: they may be the cause."
			}
			v.report.Fault(err.Error(), remedy)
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
		// An earlier processor may change the topic.
		if slices.Index(v.config.Processors, processor) == 0 && v.config.Input != nil && len(v.config.Input.Children) == 0 {
			v.named = loaded.Rules.Names
		}
	}
}
