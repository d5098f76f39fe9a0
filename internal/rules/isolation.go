package rules

import (
	"slices"
	"sync"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/value"
)

// Isolation says what fails together with a rule. The zero value is IsolateRecord.
type Isolation string

// The kinds of isolation.
const (
	IsolateRecord Isolation = "record" // all of the record's results
	IsolateRule   Isolation = "rule"   // the rule's own results, and those of the rules that depend on it
)

// isolation is what a runner knows of the current record under IsolateRule.
type isolation struct {
	on       bool
	heavy    bool            // the record has all its steps, so a rule that uses them up is at fault
	failures []record.Record // they go before the record's results
	failed   bool            // a rule has failed, even if that leaves nothing owed
	cutoff   int             // once one has, see record.Owner.Cutoff
	greedy   map[string]bool // the rules that took most of the results when a limit was passed
	again    bool            // the record must start again, without the results of a greedy rule
}

func (i *isolation) forgetFailures() {
	if i.failed || i.again {
		clear(i.failures)
		i.failures, i.failed, i.again = i.failures[:0], false, false
	}
}

func (i *isolation) withholds(rule *rule) bool {
	return i.failed && (rule.readsMatched || rule.number > i.cutoff)
}

// lazyOwners costs a topic next to nothing unless its rules are isolated.
func lazyOwners(rules []*rule) func() []record.Owner {
	return sync.OnceValue(func() (owners []record.Owner) {
		for _, r := range rules {
			if r.Enabled {
				owners = append(owners, record.Owner{Rule: r.ID, Place: r.number, Stops: r.Stop, ReadsMatched: r.readsMatched})
			}
		}
		record.LinkOwners(owners)
		return owners
	})
}

// ownerOf is on the path of every result, where the callback of slices.BinarySearchFunc would show.
func (r *Runner) ownerOf(rule *rule) *record.Owner {
	if r.owners == nil {
		r.owners = r.rules.owners()
	}
	low, high := 0, len(r.owners)-1
	for low < high {
		if middle := (low + high) / 2; r.owners[middle].Place < rule.number {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return &r.owners[low]
}

// mark is where a rule began, so that its work can be taken back.
type mark struct{ results, bytes, steps int }

func (r *Runner) takeBack(to mark) {
	clear(r.results[to.results:])
	r.results, r.resultBytes = r.results[:to.results], to.bytes
}

// retryAlone applies a rule again that has run out of steps which earlier rules had shared. It leaves the next rule a
// machine that works.
func (r *Runner) retryAlone(rule *rule, began mark, err *Error) (verdict Verdict, _ *Error) {
	verdict = Failed
	if began.steps < value.MaxSteps {
		r.takeBack(began)
		r.tracer.forgetReads()
		r.beginAfresh()
		verdict, err = r.applyRule(rule)
	}
	if r.machine.Exhausted() {
		r.beginAfresh()
	}
	return verdict, err
}

func (r *Runner) beginAfresh() {
	matched := r.machine.Matched
	r.releaseHeavy()
	r.begin(value.MaxSteps)
	r.machine.Matched = matched
}

// failsAlone says whether a failure leaves the other rules to go on.
func (r *Runner) failsAlone(err *Error) bool {
	return r.isolation.on && err.Kind != fault.Fail && !err.Undecodable && !r.machine.Exhausted() && !r.input.Room.Refused()
}

// failAlone takes a rule's results back, and withholds the rules that depend on it.
func (r *Runner) failAlone(rule *rule, began mark, err *Error) {
	r.takeBack(began)
	owner := r.ownerOf(rule)
	if !r.isolation.failed || owner.Cutoff() < r.isolation.cutoff {
		r.isolation.failed, r.isolation.cutoff = true, owner.Cutoff()
	}
	if r.input.withholdsOwed(owner) {
		failure := r.record
		failure.Rule, failure.Err, failure.Owner = rule.ID, err, owner
		r.isolation.failures = append(r.isolation.failures, failure)
	}
	r.tracer.finish(rule, Failed, 0)
}

// blameGreediest is for a record whose results have passed a limit. The limits bound memory, so the rules must share
// them. If an earlier rule has taken more of that limit than the current one, the record starts again, and that rule fails.
func (r *Runner) blameGreediest(current *rule, size func(*record.Record) int) {
	if !r.isolation.on {
		return
	}
	taken, greediest := map[string]int{}, current.ID
	results := r.results[r.start:]
	for i := range slices.Backward(results) {
		result := &results[i]
		if taken[result.Rule] += size(result); taken[result.Rule] > taken[greediest] {
			greediest = result.Rule
		}
	}
	if greediest != current.ID {
		if r.isolation.greedy == nil {
			r.isolation.greedy = map[string]bool{}
		}
		r.isolation.greedy[greediest], r.isolation.again = true, true
	}
}

func errGreedy(rule *rule) *Error {
	err := fault.New(fault.Limit, "the record gives more than %d results or %d MiB, and this rule gives the most", maxResults, maxResultBytes>>20)
	err.Rule = rule.ID
	return err
}
