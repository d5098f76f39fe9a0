package telemetry

import (
	"hash/maphash"
	"sync"
	"time"
)

const (
	remindAfter = 30 * time.Second
	forgetAfter = 10 * time.Minute
	maxSubjects = 1000
)

var subjectSeed = maphash.MakeSeed()

// Throttle keeps a condition that lasts or repeats from filling the log. Any text names the condition.
// The zero value is ready, and safe for concurrent use.
type Throttle struct {
	mu    sync.Mutex
	since map[uint64]time.Time
}

// Once says whether to log a condition now: it is new, or has not been seen for ten minutes.
func (t *Throttle) Once(subject string) bool { return t.allow(subject, forgetAfter, true) }

// Remind says whether to log a condition now: it is new, or was last logged half a minute ago.
func (t *Throttle) Remind(subject string) bool { return t.allow(subject, remindAfter, false) }

func (t *Throttle) allow(subject string, silence time.Duration, prolong bool) bool {
	key := maphash.String(subjectSeed, subject)
	t.mu.Lock()
	defer t.mu.Unlock()
	since, known := t.since[key]
	if t.since == nil || !known && len(t.since) >= maxSubjects { // At worst a line repeats. None is held back.
		t.since = map[uint64]time.Time{}
	}
	allowed := !known || time.Since(since) >= silence
	if allowed || prolong {
		t.since[key] = time.Now()
	}
	return allowed
}
