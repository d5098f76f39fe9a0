package gate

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

// Wait holds a batch of these topics until the gate is open and the rules name them all, or until waiting is over:
// by the timeout, the topics' one wait, or ctx. The State then decides what becomes of each record.
func (g *Gate) Wait(ctx context.Context, topics iter.Seq[string]) {
	g.waiters.RLock()
	defer g.waiters.RUnlock()
	if g.config.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, g.config.Timeout)
		defer cancel()
	}
	for {
		state := g.State()
		var expired <-chan time.Time
		if state.Open {
			left := time.Until(g.unnamedUntil(state.Rules, topics))
			if left <= 0 {
				return
			}
			expired = time.After(left)
		}
		if !g.hold(ctx, state, expired) {
			return
		}
	}
}

// hold says whether it ended because state was replaced.
func (g *Gate) hold(ctx context.Context, state *State, expired <-chan time.Time) bool {
	g.held.Add(1)
	defer g.held.Add(-1)
	select {
	case <-state.replaced:
		return true
	case <-expired:
	case <-ctx.Done():
	case <-g.stopped:
	}
	return false
}

// unnamedUntil gives the end of the longest wait among the topics that set does not name.
func (g *Gate) unnamedUntil(set *rules.Ruleset, topics iter.Seq[string]) (until time.Time) {
	if g.loaders[0].Status().Final {
		return until
	}
	for topic := range topics {
		if set.Names(topic) {
			continue
		}
		deadline, isNew := g.unnamed.deadline(topic)
		if isNew {
			g.log.Warnf("No rule names the topic %q: its records wait up to %s for one, and then fail", topic, UnnamedWait)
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
