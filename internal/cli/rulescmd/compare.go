package rulescmd

import (
	"bytes"
	"maps"
	"slices"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/rules"
)

// effect is what new rules do to one rule's part in a record.
type effect string

const (
	changes  effect = "change"  // the rule makes other results of it
	appears  effect = "appear"  // the rule makes results of it, and made none
	vanishes effect = "vanish"  // the rule made results of it, and makes none
	fails    effect = "fail"    // the record or an isolated rule fails, and did not
	recovers effect = "recover" // the record or an isolated rule failed, and does not
)

var effects = []effect{changes, appears, vanishes, fails, recovers}

// noRule stands for the id where a record fails because no rule names its topic.
const noRule = "(no rule)"

// comparison is the report of `diff`. It counts records, and its memory does not grow with them.
type comparison struct {
	Before   string                 `json:"before"`
	After    string                 `json:"after"`
	Records  int                    `json:"records"`
	Differ   int                    `json:"differ"`
	FailBoth int                    `json:"fail_both"`
	Effects  map[effect]int         `json:"effects"`
	Rules    map[string]*ruleReport `json:"rules"`

	maxExamples int
}

type ruleReport struct {
	Effects  map[effect]int `json:"effects"`
	Examples []example      `json:"examples"`
}

type example struct {
	Effect      effect       `json:"effect"`
	Record      string       `json:"record"`
	Differences []difference `json:"differences"`
}

func newComparison(before, after string, maxExamples int) *comparison {
	return &comparison{Before: before, After: after, Effects: map[effect]int{}, Rules: map[string]*ruleReport{}, maxExamples: maxExamples}
}

func (c *comparison) add(s sample, before, after outcome) {
	c.Records++
	var seen []effect
	note := func(rule string, e effect, describe func() []difference) {
		c.note(s, rule, e, describe)
		if !slices.Contains(seen, e) {
			seen = append(seen, e)
			c.Effects[e]++
		}
	}
	failsBoth := before.err != nil && after.err != nil
	for _, err := range after.failures {
		if before.fails(err.Rule) {
			failsBoth = true
		} else {
			note(err.Rule, fails, func() []difference { return []difference{{Field: "error", After: err.Detailed()}} })
		}
	}
	for _, err := range before.failures {
		if after.err == nil && !after.fails(err.Rule) && !slices.Contains(after.withheld, err.Rule) {
			note(err.Rule, recovers, func() []difference { return recovery(err, byRule(after.results)[err.Rule]) })
		}
	}
	if failsBoth {
		c.FailBoth++
	}
	switch {
	case before.err != nil && after.err != nil:
	case after.err != nil:
		note(after.err.Rule, fails, func() []difference { return []difference{{Field: "error", After: after.err.Detailed()}} })
	case before.err != nil:
		note(before.err.Rule, recovers, func() []difference { return recovery(before.err, after.results) })
	case !slices.EqualFunc(before.results, after.results, sameResult): // a rule that is only renamed changes nothing
		old, now := byRule(before.results), byRule(after.results)
		either := maps.Clone(old)
		maps.Copy(either, now)
		for rule := range either {
			if e, differs := effectOn(old[rule], now[rule]); differs && !before.fails(rule) && !after.fails(rule) {
				note(rule, e, func() []difference { return compareResults(old[rule], now[rule]) })
			}
		}
	}
	if len(seen) > 0 {
		c.Differ++
	}
}

func recovery(was *rules.Error, results []record.Record) []difference {
	return append([]difference{{Field: "error", Before: was.Detailed()}}, compareResults(nil, results)...)
}

func (c *comparison) note(s sample, rule string, e effect, describe func() []difference) {
	report := c.Rules[rule]
	if report == nil {
		report = &ruleReport{Effects: map[effect]int{}, Examples: []example{}}
		c.Rules[rule] = report
	}
	report.Effects[e]++
	if report.Effects[e] <= c.maxExamples {
		report.Examples = append(report.Examples, example{e, s.place(), describe()})
	}
}

func byRule(results []record.Record) map[string][]record.Record {
	groups := map[string][]record.Record{}
	for _, result := range results {
		groups[result.Rule] = append(groups[result.Rule], result)
	}
	return groups
}

func effectOn(before, after []record.Record) (_ effect, differs bool) {
	switch {
	case len(before) == 0:
		return appears, true
	case len(after) == 0:
		return vanishes, true
	}
	return changes, !slices.EqualFunc(before, after, sameResult)
}

func sameResult(a, b record.Record) bool {
	return a.Target == b.Target && sameBytes(a.Key, b.Key) && sameBytes(a.Value, b.Value) &&
		slices.EqualFunc(a.Headers, b.Headers, func(a, b record.Header) bool { return a.Key == b.Key && sameBytes(a.Value, b.Value) })
}

// sameBytes tells null from empty, as Kafka does.
func sameBytes(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) }
