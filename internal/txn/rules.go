package txn

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/sluice/sluice/internal/record"
)

// Rules is a processor whose rules change while batches pass it. A coordinator takes no partitions while it has none,
// and never lets a partition go back to older ones.
type Rules interface {
	// Missing says whether it would hold every batch.
	Missing() bool
	// Await waits until nothing is Missing, or ctx ends.
	Await(ctx context.Context)
	// BeginTerm is called when the partitions' earlier owners are fenced, and before anything is read.
	BeginTerm(ctx context.Context, takeover Takeover) (Term, error)
}

// Takeover is the beginning of an attempt.
type Takeover struct {
	// Positions are those in topics. They are set only where a Term decides what commits from there on.
	Positions record.Positions
	// FirstOfJob has the positions in all partitions, if this replica has just made the job's first start.
	FirstOfJob record.Positions
	// Confirm commits some of Positions again, and so fails if the partitions have gone to another replica.
	Confirm func(record.Positions) error
}

// Term is the time for which one attempt may use a processor's rules.
type Term interface {
	// Context ends when the attempt should.
	Context() context.Context
	// Covers says whether results of the rules with that sequence number may commit in the attempt.
	Covers(sequence uint64) bool
}

// Sharing is a Sink whose partitions are shared among replicas.
type Sharing interface {
	// StandAside leaves the partitions to the others until the next Open. A job's first positions are committed all the same.
	StandAside(ctx context.Context) error
	// FirstPositions gives those once, if this replica has committed them.
	FirstPositions() record.Positions
}

// passage says that a batch has passed a processor's rules.
type passage struct {
	rules    Rules
	sequence uint64
}

// Passed notes that some of the batch has passed the rules with that sequence number, which rises with each change.
func (b *Batch) Passed(rules Rules, sequence uint64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if passed := (passage{rules, sequence}); !slices.Contains(b.passed, passed) {
		b.passed = append(b.passed, passed)
	}
}

// errSetAside is why a batch waits that a processor has set aside. The processor tells the log.
var errSetAside = errors.New("no rule names its topic yet")

// CanSetAside says whether the batch's partition can wait while the others flow.
func (b *Batch) CanSetAside() bool {
	_, pausable := b.attempt.reader.(Pauser)
	return pausable
}

// SetAside has the partition wait at the batch's first record, as after a nack. Any results of the batch are dropped.
func (b *Batch) SetAside() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.setAside = true
}

// followedRules is the processors that a coordinator's batches pass.
type followedRules struct {
	list func(context.Context) []Rules

	mu  sync.Mutex
	met []Rules // on a batch's way, though list did not give them
}

func (f *followedRules) all(ctx context.Context) (all []Rules) {
	if f.list != nil {
		all = f.list(ctx)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return append(all, slices.DeleteFunc(slices.Clone(f.met), func(r Rules) bool { return slices.Contains(all, r) })...)
}

func (f *followedRules) meet(rules Rules) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.met = append(f.met, rules)
}

// awaitRules keeps this replica out of the group while it could only hold its partitions up.
func (c *Coordinator) awaitRules(ctx context.Context) error {
	for _, rules := range c.rules.all(ctx) {
		if !rules.Missing() {
			continue
		}
		c.awaited.Store("the rules, before it takes partitions")
		if sharing, shares := c.conf.Sink.(Sharing); shares {
			if err := sharing.StandAside(ctx); err != nil {
				return err
			}
		}
		rules.Await(ctx)
		c.awaited.Store(awaitsPositions)
	}
	return ctx.Err()
}

// terms is an attempt's Term with each processor.
type terms struct {
	byRules map[Rules]Term
	newest  map[use]uint64 // the sequence number of the newest rules whose results have been written
}

type use struct {
	rules     Rules
	partition record.Partition
}

// beginTerms calls end once any of the terms has ended.
func (c *Coordinator) beginTerms(ctx context.Context, session Session, end func()) (terms, error) {
	takeover := Takeover{Confirm: func(at record.Positions) error { return session.Commit(ctx, at) }}
	if _, isCursor := session.Positions()[record.Partition{}]; c.conf.AllStaged && !isCursor {
		takeover.Positions = session.Positions()
	}
	if sharing, shares := c.conf.Sink.(Sharing); shares {
		takeover.FirstOfJob = sharing.FirstPositions()
	}
	t := terms{map[Rules]Term{}, map[use]uint64{}}
	for _, rules := range c.rules.all(ctx) {
		term, err := rules.BeginTerm(ctx, takeover)
		if err != nil {
			return t, err
		}
		t.byRules[rules] = term
		context.AfterFunc(term.Context(), end)
	}
	return t, nil
}

// admits says whether a batch may be written under the attempt's terms. Threads overtake each other, so a batch may
// have met older rules than the one before it. Where an output writes by itself, it has the batch already, and each
// partition has only one batch in the pipeline.
func (a *attempt) admits(b *Batch) bool {
	if !a.conf.AllStaged || b.refusal != nil {
		return true
	}
	for _, passed := range b.passed {
		term, at := a.terms.byRules[passed.rules], use{passed.rules, b.Partition}
		if term == nil {
			a.rules.meet(passed.rules)
			return false
		}
		if !term.Covers(passed.sequence) || passed.sequence < a.terms.newest[at] {
			return false
		}
		a.terms.newest[at] = passed.sequence
	}
	return true
}
