package telemetry

import (
	"hash/maphash"
	"sync"
	"time"
)

const (
	quietFor  = 10 * time.Minute
	quietKeys = 1000
)

var quietSeed = maphash.MakeSeed()

// Quiet keeps a fault that lasts or repeats from filling the log. The zero value is ready, and safe for concurrent use.
type Quiet struct {
	mu       sync.Mutex
	lastSeen map[uint64]time.Time
}

// Allow says whether a fault, named by any text, is worth a line: it is new, or was gone for ten minutes.
func (q *Quiet) Allow(fault string) bool {
	key := maphash.String(quietSeed, fault)
	q.mu.Lock()
	defer q.mu.Unlock()
	now := time.Now()
	last, seen := q.lastSeen[key]
	if q.lastSeen == nil || !seen && len(q.lastSeen) >= quietKeys { // at worst a line repeats; none is ever held back
		q.lastSeen = map[uint64]time.Time{}
	}
	q.lastSeen[key] = now
	return !seen || now.Sub(last) >= quietFor
}
