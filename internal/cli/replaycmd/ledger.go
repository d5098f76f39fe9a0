package replaycmd

import (
	"slices"
	"sync"

	"github.com/sluice/sluice/internal/record"
)

const (
	// maxHeld bounds the bytes that one transaction keeps in memory. The coordinator's own limit does not see the letters
	// that are written back, and frees a record before its commit.
	maxHeld  = 32 << 20
	itemCost = 400
)

// ledger holds the items of one attempt from their reading to their commit. The position that the coordinator sees is
// only a count of them.
type ledger struct {
	at      *position
	enabled []string // the rules that ran when the attempt began

	mu         sync.Mutex
	items      []*item
	byOriginal map[*record.Entry]*item
	committed  int64 // how many items came before these
	held       int   // bytes
	complete   bool  // The last item has been read.
	freed      chan struct{}
}

func newLedger() *ledger {
	return &ledger{byOriginal: map[*record.Entry]*item{}, freed: make(chan struct{}, 1)}
}

// add gives the count of all items before these.
func (l *ledger) add(items []item, last bool) (before int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	before, l.complete = l.committed+int64(len(l.items)), last
	for i := range items {
		it := &items[i]
		l.items = append(l.items, it)
		l.held += it.cost
		if it.original != nil {
			it.fate, l.byOriginal[it.original] = dropped, it
		}
	}
	return before
}

func (l *ledger) full() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.held >= maxHeld
}

func (l *ledger) itemOf(original *record.Entry) *item {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.byOriginal[original]
}

// upTo gives the items that a commit at this count covers, and whether they are the last.
func (l *ledger) upTo(count int64) (_ []*item, last bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	n := int(count - l.committed)
	return slices.Clone(l.items[:n]), l.complete && n == len(l.items)
}

// drop forgets the first n items, which have committed.
func (l *ledger) drop(n int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, it := range l.items[:n] {
		l.held -= it.cost
		delete(l.byOriginal, it.original)
	}
	l.items, l.committed = slices.Delete(l.items, 0, n), l.committed+int64(n)
	select {
	case l.freed <- struct{}{}:
	default:
	}
}
