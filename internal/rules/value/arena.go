package value

import (
	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/jsonscan"
)

// MaxSteps bounds both the time and the memory that all rules together spend on one record.
// A step is one operation, or stepBytes read, written or held.
const (
	MaxSteps  = 5_000_000
	stepBytes = 64
)

// maxText limits the size of one text. The limit on steps alone would allow hundreds of megabytes.
const maxText = 32 << 20

// Arena holds the values of one record, and counts the work done on it. Once its steps are used up, lists and objects
// may wrongly appear empty, so a caller must check Exhausted before it uses a result.
type Arena struct {
	tape    jsonscan.Tape
	values  slab[Value]
	items   slab[Item]
	bytes   slab[byte]
	indexes []*rare // for wide objects; the first usedIndexes are taken
	scratch []byte

	lastZone *rare

	usedIndexes int
	steps       int // left to spend
}

// Reset invalidates every value in the arena, and sets the number of steps that may be spent.
func (a *Arena) Reset(steps int) {
	const keptBytes = 4 << 20 // release the memory that one huge record needed
	if cap(a.scratch) > keptBytes {
		a.scratch = nil
	}
	a.tape.Reset()
	a.tape.Bounded = true
	a.resetValues(steps)
}

func (a *Arena) resetValues(steps int) {
	a.values.used, a.items.used, a.bytes.used, a.usedIndexes = 0, 0, 0, 0
	a.steps = steps
}

// Spend counts steps, and says whether any are left.
func (a *Arena) Spend(steps int) bool {
	a.steps -= min(steps, MaxSteps+1)
	return a.steps >= 0
}

// SpendBytes counts the steps for reading or writing a text of n bytes.
func (a *Arena) SpendBytes(n int) bool { return a.SpendAppend(nil, n) }

// SpendAppend counts the steps for adding n bytes to a text that is being built.
func (a *Arena) SpendAppend(text []byte, n int) bool {
	if len(text)+n > maxText {
		a.steps = -1
	}
	return a.Spend(n / stepBytes)
}

// StepsLeft gives the steps that may still be spent.
func (a *Arena) StepsLeft() int { return a.steps }

// Exhausted says whether the steps are used up.
func (a *Arena) Exhausted() bool { return a.steps < 0 }

// ErrExhausted is the error for an exhausted arena.
func ErrExhausted() *fault.Error {
	return fault.New(fault.Limit, "the rules took more than %d steps on this record, or a text passed %d MiB", MaxSteps, maxText>>20)
}

// Scratch gives an empty buffer in which to build one text for Built.
func (a *Arena) Scratch() []byte { return a.scratch[:0] }

// Built gives a copy of UTF-8 text that was appended to Scratch.
func (a *Arena) Built(text []byte) *Value {
	a.scratch = text
	return a.Text(a.copyText(text))
}

func (a *Arena) copyText(text []byte) string {
	a.SpendBytes(len(text))
	return View(append(a.bytes.take(len(text), 4<<20)[:0], text...))
}

func (a *Arena) unescape(s string) string {
	a.SpendBytes(len(s))
	return View(jsonscan.AppendUnescaped(a.bytes.take(len(s), 4<<20)[:0], s))
}

func (a *Arena) new(kind Kind) *Value {
	if a.values.used == len(a.values.chunk) {
		a.values.grow(1, 1<<16)
	}
	v := &a.values.chunk[a.values.used]
	a.values.used++
	a.steps -= 2
	*v = Value{}
	v.kind, v.arena = kind, a
	return v
}

// Items gives an empty slice with room for n items.
func (a *Arena) Items(n int) []Item {
	if !a.Spend(n / 2) {
		return nil
	}
	return a.items.take(n, 1<<17)[:0]
}

func (a *Arena) newIndex() *rare {
	const keptIndexes, keptKeys = 16, 4096
	if a.usedIndexes == keptIndexes {
		return &rare{index: map[string]int{}}
	}
	if a.usedIndexes == len(a.indexes) {
		a.indexes = append(a.indexes, &rare{})
	}
	r := a.indexes[a.usedIndexes]
	a.usedIndexes++
	if r.index == nil || len(r.index) > keptKeys {
		r.index = map[string]int{}
	}
	clear(r.index)
	return r
}

// slab allocates slices from a chunk. When the chunk is full, it starts a new one of twice the size. Soon one chunk
// is large enough for a whole record, and from then on it is reused with no allocation.
type slab[T any] struct {
	chunk []T
	used  int
}

func (s *slab[T]) take(n, largestChunk int) []T {
	if n > largestChunk {
		return make([]T, n)
	}
	if s.used+n > len(s.chunk) {
		s.grow(n, largestChunk)
	}
	s.used += n
	return s.chunk[s.used-n : s.used : s.used]
}

func (s *slab[T]) grow(n, largestChunk int) {
	s.chunk, s.used = make([]T, min(max(2*len(s.chunk), 2*n, 32), largestChunk)), 0
}
