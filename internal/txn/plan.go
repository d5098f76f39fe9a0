package txn

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/telemetry/redact"
)

// plan is what to write for the first records of a batch: of each, its results, and a dead letter for any that are withheld.
type plan struct {
	results  []Result
	covered  int       // how many of the batch's records the results account for
	failures []failure // those that became dead letters
	blocked  error     // why the next record, if there is one, must wait
}

type failure struct {
	original *record.Entry
	cause    error
}

// makePlan takes results over. They may come in any order, but those of one record keep theirs.
// Check sets the error of each result that cannot be written, and its own error means that it could not tell.
func makePlan(read Chunk, results []Result, check func([]Result) error, job string, now time.Time) (plan, error) {
	entries := read.Entries
	if err := sortAsRead(entries, results); err != nil {
		return plan{}, err
	}
	if err := check(results); err != nil {
		return plan{}, err
	}
	p := plan{results: results, covered: len(entries)}
	if !slices.ContainsFunc(results, func(r Result) bool { return r.Err != nil }) {
		return p, nil
	}
	p.replaceFailed(read, job, now)
	if err := check(p.results); err != nil {
		return plan{}, err
	}
	p.endAtRejectedLetter(entries)
	return p, nil
}

// replaceFailed puts one dead letter in place of the failed results of each record, and of those that they withhold.
func (p *plan) replaceFailed(read Chunk, job string, now time.Time) {
	rest := p.results
	p.results = p.results[:0]
	var s settlement
	letters := letterMaker{job: job, now: now}
	for len(rest) > 0 {
		n, anyFailed := 0, false
		for ; n < len(rest) && rest[n].Original == rest[0].Original; n++ {
			anyFailed = anyFailed || rest[n].Err != nil
		}
		siblings, original := rest[:n], rest[0].Original
		rest = rest[n:]
		if !anyFailed {
			p.results = append(p.results, siblings...)
			continue
		}
		s.begin(siblings, read.Owed[original])
		letter, blocked := letters.of(&s)
		if blocked != nil {
			p.covered, p.blocked = slices.Index(read.Entries, original), blocked
			return
		}
		p.failures = append(p.failures, failure{original, s.cause().Err})
		for i := range siblings { // This overwrites only the siblings that it has passed.
			if s.writes(&siblings[i]) {
				p.results = append(p.results, siblings[i])
			}
		}
		p.results = append(p.results, letter)
	}
}

func (p *plan) endAtRejectedLetter(entries []*record.Entry) {
	letters := 0
	for i := range p.results {
		r := &p.results[i]
		if r.Err != nil {
			p.blocked = r.Err // The sink may have learned something of a result since the first check.
			if r.DeadLetter {
				p.blocked = fmt.Errorf("%s; its dead letter cannot be written: %w", loggable(p.failures[letters].cause), r.Err)
			}
			first := slices.IndexFunc(p.results, func(sibling Result) bool { return sibling.Original == r.Original })
			p.covered, p.results, p.failures = slices.Index(entries, r.Original), p.results[:first], p.failures[:letters]
			return
		}
		if r.DeadLetter {
			letters++
		}
	}
}

// sortAsRead undoes what several outputs, or processors that regroup a batch, did to the order of its results.
func sortAsRead(entries []*record.Entry, results []Result) error {
	at := 0
	for i := 0; i < len(results) && at < len(entries); {
		if results[i].Original == entries[at] {
			i++
		} else {
			at++
		}
	}
	if at < len(entries) || len(results) == 0 {
		return nil
	}
	rank := make(map[*record.Entry]int, len(entries))
	for i, entry := range entries {
		rank[entry] = i + 1
	}
	if slices.ContainsFunc(results, func(r Result) bool { return rank[r.Original] == 0 }) {
		return Fatalf("a result reached the output with a batch that its source record is not in: remove the processor that moves messages between batches")
	}
	slices.SortStableFunc(results, func(a, b Result) int { return cmp.Compare(rank[a.Original], rank[b.Original]) })
	return nil
}

// detailed is an error that keeps what it quotes of a record out of Error, and so out of the log.
type detailed interface {
	error
	Detailed() string
}

func detailOf(err error) string {
	if d, ok := errors.AsType[detailed](err); ok {
		return d.Detailed()
	}
	return redact.Text(err.Error()) // A stock processor quotes its URL.
}

// loggable gives the text of a result's error for the log. It hides that of a stock processor, which may quote the record.
func loggable(err error) string {
	if d, ok := errors.AsType[detailed](err); ok {
		return d.Error()
	}
	if rejection, ok := errors.AsType[*Rejection](err); ok {
		return rejection.Text
	}
	return "a processor has flagged it"
}
