package txn

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/record"
)

// plan is what to produce for the first sources of a batch: of each, all its results or its dead letter.
type plan struct {
	results  []Result
	sources  int
	failures []failure // those that became dead letters
	stop     error     // why the next source, if there is one, must wait
}

type failure struct {
	source *record.Entry
	cause  error
}

// vetter sets the error of each result that cannot be written. Its own error means that it could not tell.
type vetter func(results []Result) error

// makePlan takes results over. They may come in any order, but those of one source keep theirs.
func makePlan(sources []*record.Entry, results []Result, vet vetter, job string, now time.Time) (plan, error) {
	if err := sortBySource(sources, results); err != nil {
		return plan{}, err
	}
	if err := vet(results); err != nil {
		return plan{}, err
	}
	p := plan{results: results, sources: len(sources)}
	if !slices.ContainsFunc(results, func(r Result) bool { return r.Err != nil }) {
		return p, nil
	}
	p.replaceFailed(sources, job, now)
	if err := vet(p.results); err != nil {
		return plan{}, err
	}
	p.stopAtRefusedLetter(sources)
	return p, nil
}

func (p *plan) replaceFailed(sources []*record.Entry, job string, now time.Time) {
	rest := p.results
	p.results = p.results[:0]
	for len(rest) > 0 {
		n := 1
		for n < len(rest) && rest[n].Source == rest[0].Source {
			n++
		}
		siblings := rest[:n]
		rest = rest[n:]
		failed := firstFailed(siblings)
		if failed == nil {
			p.results = append(p.results, siblings...)
			continue
		}
		to, stop := letterOutput(failed, siblings)
		if stop != nil {
			p.sources, p.stop = slices.Index(sources, failed.Source), stop
			return
		}
		p.failures = append(p.failures, failure{failed.Source, failed.Err})
		p.results = append(p.results, deadLetter(failed, to, job, now))
	}
}

// firstFailed prefers a result that is at fault to one that only has to wait.
func firstFailed(siblings []Result) (failed *Result) {
	for i := range siblings {
		if r := &siblings[i]; r.Err != nil && (failed == nil || passes(failed.Err)) {
			failed = r
		}
	}
	return failed
}

func passes(err error) bool {
	refused, ok := errors.AsType[*refusal](err)
	return ok && refused.passing
}

func letterOutput(failed *Result, siblings []Result) (*Output, error) {
	if passes(failed.Err) {
		return nil, failed.Err
	}
	if failed.Output.DeadLetterTopic != "" {
		return failed.Output, nil
	}
	for i := range siblings {
		if output := siblings[i].Output; output.DeadLetterTopic != "" {
			return output, nil
		}
	}
	return nil, fmt.Errorf("%s; the output has no dead_letter_topic", loggable(failed.Err))
}

func (p *plan) stopAtRefusedLetter(sources []*record.Entry) {
	letters := 0
	for i := range p.results {
		r := &p.results[i]
		if r.Err != nil {
			p.stop = fmt.Errorf("%s; its dead letter cannot be written: %w", loggable(p.failures[letters].cause), r.Err)
			p.sources, p.results, p.failures = slices.Index(sources, r.Source), p.results[:i], p.failures[:letters]
			return
		}
		if r.letter {
			letters++
		}
	}
}

// sortBySource undoes what outputs side by side, or processors that regroup a batch, did to its order.
func sortBySource(sources []*record.Entry, results []Result) error {
	at := 0
	for i := 0; i < len(results) && at < len(sources); {
		if results[i].Source == sources[at] {
			i++
		} else {
			at++
		}
	}
	if at < len(sources) || len(results) == 0 {
		return nil
	}
	rank := make(map[*record.Entry]int, len(sources))
	for i, source := range sources {
		rank[source] = i + 1
	}
	if slices.ContainsFunc(results, func(r Result) bool { return rank[r.Source] == 0 }) {
		return Fatalf("a result reached the output with a batch that its source record is not in: remove the processor that moves messages between batches")
	}
	slices.SortStableFunc(results, func(a, b Result) int { return cmp.Compare(rank[a.Source], rank[b.Source]) })
	return nil
}
