package rulescmd

import (
	"github.com/sluice/sluice/internal/liverules"
	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/rules"
	"github.com/sluice/sluice/internal/rules/fault"
)

// outcome is a record's results, or why it failed.
type outcome struct {
	results []record.Record
	err     *rules.Error
}

// runner applies rules as the processor does.
type runner struct {
	rules   *rules.Runner
	input   rules.Input
	results []record.Record
}

func newRunner(loaded *liverules.State) *runner {
	return &runner{rules: loaded.Rules.NewRunner(), input: rules.Input{Tables: loaded.Tables}}
}

// run gives an outcome that lasts until the next call.
func (r *runner) run(s sample) outcome {
	if s.err != nil {
		return outcome{err: fault.From(s.err)}
	}
	r.input.Record = record.From(s.entry)
	r.results = r.rules.Apply(r.results[:0], &r.input)
	if len(r.results) > 0 && r.results[0].Err != nil {
		return outcome{err: fault.From(r.results[0].Err)}
	}
	return outcome{results: r.results}
}
