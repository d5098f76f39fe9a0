package liverules

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/rules"
)

const (
	// UnnamedWait is how long a topic that no rule names waits for one: its rule may be in the next snapshot.
	UnnamedWait = 10 * time.Second
	// holdEvery is how often topics that no rule names may hold the threads of a pipeline up, where their input cannot
	// set them aside.
	holdEvery = time.Minute
	// maxUnnamed bounds the topics that are remembered. Further ones fail without a wait.
	maxUnnamed = 10_000
)

// Wait holds a batch of these topics until the gate is open and the rules name them all. It ends sooner at the config's
// timeout, when the topics have had their one wait, or with ctx. The rules then in force decide about each record.
// With no topics, it waits only for the gate.
func (p *Processor) Wait(ctx context.Context, topics iter.Seq[string]) {
	if err := p.addUser(); err != nil {
		p.log.Errorf("Cannot load again for the last batches: %v", err)
	} else {
		defer p.removeUser()
	}
	if p.config.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, p.config.Timeout)
		defer cancel()
	}
	for {
		state := p.state.Load()
		var expired <-chan time.Time
		if state.Open {
			left := time.Until(p.unnamed.limitHold(p.unnamedUntil(state.Rules, topics)))
			if left <= 0 {
				return
			}
			expired = time.After(left)
		}
		if !p.hold(ctx, state, expired) {
			return
		}
	}
}

// AwaitsRule says whether a topic's records are to wait for a rule that names it. It is for an input that can set them
// aside meanwhile, so that they hold up no other.
func (p *Processor) AwaitsRule(topic string) bool {
	state := p.state.Load()
	return state.Open && time.Now().Before(p.unnamedUntil(state.Rules, slices.Values([]string{topic})))
}

// hold waits, and says whether the wait ended because the state was replaced.
func (p *Processor) hold(ctx context.Context, state *State, expired <-chan time.Time) bool {
	p.held.Add(1)
	defer p.held.Add(-1)
	select {
	case <-state.replaced:
		return true
	case <-expired:
	case <-ctx.Done():
	}
	return false
}

// unnamedUntil gives the end of the longest wait among the topics that set does not name.
func (p *Processor) unnamedUntil(set *rules.Ruleset, topics iter.Seq[string]) (until time.Time) {
	if p.rules.currentStatus().Final {
		return until
	}
	wait := min(UnnamedWait, cmp.Or(p.config.Timeout, UnnamedWait))
	for topic := range topics {
		if set.Names(topic) {
			continue
		}
		deadline, isNew := p.unnamed.deadline(topic, wait)
		if isNew {
			p.log.Warnf("No rule names the topic %q: its records wait up to %s for one, and then fail", topic, wait)
		}
		if deadline.After(until) {
			until = deadline
		}
	}
	return until
}

// unnamedTopics remembers when each topic's one wait ends.
type unnamedTopics struct {
	mu        sync.Mutex
	deadlines map[string]time.Time
	holdUntil time.Time // the end of the latest wait that has held a thread
}

// limitHold has the topics that come one after another share one wait, so that many hold a thread no longer than one.
func (u *unnamedTopics) limitHold(until time.Time) time.Time {
	u.mu.Lock()
	defer u.mu.Unlock()
	if time.Now().Before(until) && time.Since(u.holdUntil) >= holdEvery {
		u.holdUntil = until
	}
	if until.After(u.holdUntil) {
		return u.holdUntil
	}
	return until
}

func (u *unnamedTopics) deadline(topic string, wait time.Duration) (_ time.Time, isNew bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if deadline, known := u.deadlines[topic]; known || len(u.deadlines) >= maxUnnamed {
		return deadline, false
	}
	if u.deadlines == nil {
		u.deadlines = map[string]time.Time{}
	}
	u.deadlines[topic] = time.Now().Add(wait)
	return u.deadlines[topic], true
}

// forgetNamed gives a topic a new wait, should it lose its rule again.
func (u *unnamedTopics) forgetNamed(set *rules.Ruleset) {
	u.mu.Lock()
	defer u.mu.Unlock()
	known := len(u.deadlines)
	maps.DeleteFunc(u.deadlines, func(topic string, _ time.Time) bool { return set.Names(topic) })
	if len(u.deadlines) < known { // The wait was worth it, and the next new topic gets its own.
		u.holdUntil = time.Time{}
	}
}
