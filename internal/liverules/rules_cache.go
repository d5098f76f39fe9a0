package liverules

import (
	"context"
	"encoding/json"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/internal/liverules/history"
	"github.com/sluice/sluice/internal/rules"
)

// restore takes the cached rules where the history has none, or at a start has only older ones.
func (l *rulesLoader) restore(ctx context.Context) {
	if l.Cache == nil || !l.cacheAt.IsZero() && time.Since(l.cacheAt) < SilentFor {
		return
	}
	if l.replica.Remembers() {
		if l.hasInstalled() || l.replica.IsConfirmed() {
			return
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Second) // A cache that is down must not hold up a start on the history.
		defer cancel()
	}
	l.cacheAt = time.Now()
	set, savedAt, err := l.loadCachedRules(ctx)
	if err == nil {
		l.replica.Restore(set, savedAt)
		l.last.applied = false
	} else if ctx.Err() == nil && !l.replica.Remembers() {
		l.warn("Cannot take %s from the cache: %v", l.name, err)
	}
}

func (l *rulesLoader) loadCachedRules(ctx context.Context) (set history.Set, savedAt time.Time, err error) {
	head, data, err := l.loadCached(ctx)
	if err != nil {
		return set, savedAt, err
	}
	if data, err = asUTF8(data); err != nil {
		return set, savedAt, err
	}
	rows, _, err := rules.Check(data, l.env)
	if set = (history.Set{}).Next(rows); err == nil && len(set.Held) > 0 {
		err = set.Faults()
	}
	set.Held = head.Held
	return set, head.SavedAt, err
}

// saveRules caches what is in force. The time is when the source last had it, and zero for now.
func (l *rulesLoader) saveRules(ctx context.Context, at time.Time) {
	if l.Cache == nil || !l.replica.Remembers() || l.observer {
		return
	}
	if l.forCache == nil {
		l.forCache, _ = json.Marshal(append([]rules.Rule{}, l.running.Rules...)) // Rules hold only texts, numbers and flags.
	}
	head, data := header{Digest: digestOf(l.forCache), SavedAt: at, Held: l.running.Held}, l.forCache
	l.saver.begin(func() { l.save(ctx, head, data) })
}

// saver writes to a cache beside the loader, so that a cache that hangs holds up no takeover. Of the saves that wait, it
// makes only the latest.
type saver struct {
	waiting atomic.Pointer[func()]
	saving  chan struct{} // has room for one, and is full during a save
}

func (s *saver) begin(save func()) {
	s.waiting.Store(&save)
	go s.finish()
}

// finish returns once all that has begun is saved, or has failed.
func (s *saver) finish() {
	s.saving <- struct{}{}
	defer func() { <-s.saving }()
	if save := s.waiting.Swap(nil); save != nil {
		(*save)()
	}
}
