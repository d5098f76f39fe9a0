package liverules

import (
	"context"
	"iter"
	"maps"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/rules"
)

const (
	// UnnamedWait is how long a topic that no rule names waits for one: its rule may be in the next snapshot.
	UnnamedWait = 10 * time.Second
	// maxUnnamed bounds the topics that are remembered. Further ones fail without a wait.
	maxUnnamed = 10_000
)

// Wait holds a batch of these topics until the gate is open and the rules name them all. It ends sooner at the config's
// timeout, when the topics have had their one wait, or with ctx. The rules then in force decide about each record.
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
			left := time.Until(p.unnamedUntil(state.Rules, topics))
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
	for topic := range topics {
		if set.Names(topic) {
			continue
		}
		deadline, isNew := p.unnamed.deadline(topic)
		if isNew {
			p.log.Warnf("No rule names the topic %q: its records wait up to %s for one, and then fail", topic, UnnamedWait)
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
}

func (u *unnamedTopics) deadline(topic string) (_ time.Time, isNew bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if deadline, known := u.deadlines[topic]; known || len(u.deadlines) >= maxUnnamed {
		return deadline, false
	}
	if u.deadlines == nil {
		u.deadlines = map[string]time.Time{}
	}
	u.deadlines[topic] = time.Now().Add(UnnamedWait)
	return u.deadlines[topic], true
}

// forgetNamed gives a topic a new wait, should it lose its rule again.
func (u *unnamedTopics) forgetNamed(set *rules.Ruleset) {
	u.mu.Lock()
	defer u.mu.Unlock()
	maps.DeleteFunc(u.deadlines, func(topic string, _ time.Time) bool { return set.Names(topic) })
}
