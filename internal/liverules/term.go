package liverules

import (
	"context"
	"maps"
	"math"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/internal/liverules/history"
	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/txn"
)

// This file makes a Processor the txn.Rules of the coordinators whose batches it gets.

// takeoverWait is how long a takeover waits for a history that does not answer.
const takeoverWait = 10 * time.Second

// term is the time for which one attempt of a coordinator may use a processor's rules.
type term struct {
	ctx       context.Context
	cancel    context.CancelFunc
	logsStart bool          // it ends when a rule begins to run, so that the next logs where
	endsAt    atomic.Uint64 // the sequence number of the first rules that it does not cover
}

func (t *term) Context() context.Context    { return t.ctx }
func (t *term) Covers(sequence uint64) bool { return sequence < t.endsAt.Load() }

func (t *term) endBefore(sequence uint64) {
	t.endsAt.Store(sequence)
	t.cancel()
}

// endTerms is called before the next state is in force.
func (p *Processor) endTerms(old, next *State) {
	if old.Open && !next.Open {
		p.shutAt.Store(new(time.Now()))
	}
	startsRule := next.Rules != old.Rules && next.Rules != nil &&
		(old.Rules == nil || history.Set{Rules: next.Rules.Rules()}.StartsRule(history.Set{Rules: old.Rules.Rules()}))
	maps.DeleteFunc(p.terms, func(t *term, _ bool) bool {
		switch {
		case old.Open && !next.Open || t.logsStart && startsRule:
			t.endBefore(next.sequence)
		case t.ctx.Err() != nil: // Its attempt may still be committing, and nothing will tell it of later rules.
			t.endBefore(next.sequence + 1)
		default:
			return false
		}
		return true
	})
}

// Missing implements txn.Rules. Once the gate has been shut for the config's timeout, records are to come and fail.
func (p *Processor) Missing() bool {
	return !p.state.Load().Open && (p.config.Timeout == 0 || time.Since(*p.shutAt.Load()) < p.config.Timeout)
}

// Await implements txn.Rules.
func (p *Processor) Await(ctx context.Context) {
	for state := p.state.Load(); p.Missing() && ctx.Err() == nil; state = p.state.Load() {
		var timedOut <-chan time.Time
		if p.config.Timeout > 0 {
			timedOut = time.After(p.config.Timeout - time.Since(*p.shutAt.Load()))
		}
		select {
		case <-state.replaced:
		case <-timedOut:
		case <-ctx.Done():
		}
	}
}

// BeginTerm implements txn.Rules.
func (p *Processor) BeginTerm(ctx context.Context, takeover txn.Takeover) (txn.Term, error) {
	if p.config.OpenJournal == nil {
		return p.newTerm(ctx, false), nil
	}
	c := &catchUp{Takeover: takeover, logsStart: !p.config.Observer && len(takeover.Positions) > 0, began: time.Now()}
	for {
		done := make(chan *term, 1)
		select {
		case p.rules.work <- func(loading context.Context) {
			if p.rules.catchUp(loading, c) {
				done <- p.newTerm(ctx, c.logsStart) // On the loader's goroutine, no change of rules can come first.
			}
			close(done)
		}:
		case <-p.closed:
			return p.newTerm(ctx, false), nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		select {
		case t := <-done:
			if t != nil {
				return t, nil
			}
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if c.toConfirm == nil {
			time.Sleep(lookEvery)
		} else if err := takeover.Confirm(c.toConfirm); err != nil {
			return nil, err
		}
		c.toConfirm = nil
	}
}

func (p *Processor) newTerm(ctx context.Context, logsStart bool) *term {
	t := &term{logsStart: logsStart}
	t.ctx, t.cancel = context.WithCancel(ctx)
	t.endsAt.Store(math.MaxUint64)
	p.swapping.Lock()
	defer p.swapping.Unlock()
	p.terms[t] = true
	if p.Missing() { // The gate has shut since the coordinator asked.
		t.cancel()
	}
	state := p.state.Load()
	p.endTerms(state, state) // With no change, it only forgets those whose attempts have ended.
	return t
}

// catchUp is a takeover on its way to a term.
type catchUp struct {
	txn.Takeover
	logsStart bool
	began     time.Time

	// A replica that was frozen may have lost its partitions to one that has read on under the earlier rules. So it logs
	// where they start under a version only if it has still owned them after that version came into force.
	toConfirm    record.Positions
	confirmedFor int64
}

// catchUp puts the head of the history in force, which is no older than what the partitions' last owner ran, and logs
// where they start under it. It says whether that is done.
func (l *rulesLoader) catchUp(ctx context.Context, c *catchUp) bool {
	isCurrent := l.follow(ctx)
	l.step(ctx)
	givesUp := func() bool { return l.book.isRefused() || time.Since(c.began) >= takeoverWait }
	switch {
	case l.compiled == nil: // The term ends as soon as there are rules.
		return true
	case !isCurrent && !givesUp(), l.next != nil:
		return false
	case !c.logsStart:
		return true
	case l.replica.Current.Number == 0:
		l.replica.Reads()
		return true
	}
	if l.book.LacksFirstStart() && len(c.FirstOfJob) > 0 {
		l.book.logStart(ctx, 1, c.FirstOfJob)
		c.FirstOfJob = nil
	}
	number, unstarted := l.book.Head().LastStart, l.book.Unstarted(c.Positions)
	switch {
	case len(unstarted) == 0:
		return true
	case c.confirmedFor != number:
		c.toConfirm, c.confirmedFor = unstarted, number
		return false
	}
	return l.book.logStart(ctx, number, unstarted) || givesUp()
}
