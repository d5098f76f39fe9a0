package rulescmd

import (
	"slices"

	"github.com/sluice/sluice/internal/liverules"
	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/rules"
	"github.com/sluice/sluice/internal/rules/fault"
)

// outcome is a record's results, or why it failed.
type outcome struct {
	results  []record.Record
	err      *rules.Error
	failures []*rules.Error // of the rules that failed alone, under `isolation: rule`
	withheld []string       // the rules that depend on those
}

func (o outcome) fails(rule string) bool {
	return o.err != nil && o.err.Rule == rule || slices.ContainsFunc(o.failures, func(err *rules.Error) bool { return err.Rule == rule })
}

// runner applies rules as the processor does.
type runner struct {
	rules   *rules.Runner
	input   rules.Input
	results []record.Record
}

func newRunner(loaded *liverules.State) *runner {
	return &runner{rules: loaded.Rules.NewRunner(), input: rules.Input{Tables: loaded.Tables, Isolation: loaded.Isolation}}
}

// run gives an outcome that lasts until the next call.
func (r *runner) run(s sample) outcome {
	if s.err != nil {
		return outcome{err: fault.From(s.err)}
	}
	r.input.Record = record.From(s.entry)
	r.results = r.rules.Apply(r.results[:0], &r.input)
	var o outcome
	o.results, o.failures, o.err = rules.Sort(r.results)
	for _, failed := range r.results[:len(o.failures)] {
		o.withheld = append(o.withheld, slices.Collect(failed.Owner.Withheld())[1:]...)
	}
	slices.Sort(o.withheld)
	o.withheld = slices.Compact(o.withheld)
	return o
}
