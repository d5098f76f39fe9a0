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

func (t *term) Context() context.Context   { return t.ctx }
func (t *term) Covers(version uint64) bool { return version < t.endsAt.Load() }

// endTerms is called before the next state is in force.
func (p *Processor) endTerms(old, next *State) {
	if old.Open && !next.Open {
		p.shutAt.Store(new(time.Now()))
	}
	startsRule := next.Rules != old.Rules && next.Rules != nil &&
		(old.Rules == nil || history.Set{Rules: next.Rules.Rules()}.StartsRule(history.Set{Rules: old.Rules.Rules()}))
	maps.DeleteFunc(p.terms, func(t *term, _ bool) bool {
		if old.Open && !next.Open || t.logsStart && startsRule {
			t.endsAt.Store(next.sequence)
			t.cancel()
		}
		return t.ctx.Err() != nil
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

// Begin implements txn.Rules.
func (p *Processor) Begin(ctx context.Context, takeover txn.Takeover) (txn.Term, error) {
	logsStart := p.config.OpenJournal != nil && !p.config.Observer && len(takeover.Positions) > 0
	if p.config.OpenJournal == nil {
		return p.newTerm(ctx, false), nil
	}
	type outcome struct {
		term *term
		err  error
	}
	for began, pause := time.Now(), time.Duration(0); ; pause = lookEvery {
		done := make(chan outcome, 1)
		attempt := func(loading context.Context) {
			ready, err := p.rules.catchUp(loading, takeover, logsStart, time.Since(began) < takeoverWait)
			if ready {
				done <- outcome{term: p.newTerm(ctx, logsStart)} // On the loader's goroutine, no change of rules can come first.
			} else {
				done <- outcome{err: err}
			}
		}
		time.Sleep(pause)
		select {
		case p.rules.work <- attempt:
		case <-p.closed:
			return p.newTerm(ctx, false), nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		select {
		case o := <-done:
			if o.term != nil || o.err != nil {
				return o.term, o.err
			}
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (p *Processor) newTerm(ctx context.Context, logsStart bool) *term {
	t := &term{logsStart: logsStart}
	t.ctx, t.cancel = context.WithCancel(ctx)
	t.endsAt.Store(math.MaxUint64)
	p.swapping.Lock()
	defer p.swapping.Unlock()
	maps.DeleteFunc(p.terms, func(t *term, _ bool) bool { return t.ctx.Err() != nil })
	p.terms[t] = true
	if p.Missing() { // The gate has shut since the coordinator asked.
		t.cancel()
	}
	return t
}

// catchUp puts the head of the history in force, which is no older than what the partitions' last owner ran, and logs
// where they start under it. It says whether that is done. Unless it is to be patient, it gives up on a silent history.
func (l *rulesLoader) catchUp(ctx context.Context, takeover txn.Takeover, logsStart, patient bool) (bool, error) {
	isCurrent := l.follow(ctx)
	l.step(ctx)
	switch {
	case !isCurrent && patient && !l.book.isRefused():
		return false, nil
	case l.compiled == nil:
		return true, nil
	case l.next != nil:
		return false, nil
	case !logsStart:
		return true, nil
	case l.replica.Current.Number == 0:
		l.replica.Reads()
		return true, nil
	}
	if head := l.book.Head(); head.LastStart == 1 && len(takeover.FirstOfJob) > 0 && l.book.Unstarted(takeover.FirstOfJob) == nil {
		l.book.logStart(ctx, 1, takeover.FirstOfJob)
	}
	number, unstarted := l.book.Head().LastStart, l.book.Unstarted(takeover.Positions)
	maps.DeleteFunc(unstarted, func(_ record.Partition, at record.Position) bool { return at.Offset < 0 })
	if len(unstarted) == 0 {
		return true, nil
	}
	// A replica that was frozen may have lost the partitions long ago, to one that read on under the earlier rules.
	if err := takeover.Confirm(unstarted); err != nil {
		return false, err
	}
	return l.book.logStart(ctx, number, unstarted) || !patient || l.book.isRefused(), nil
}
