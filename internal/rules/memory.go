package rules

import (
	"runtime"
	"sync"

	"github.com/sluice/sluice/internal/rules/value"
)

// The limits on one record allow it some 300 MiB, which a process can spare only once. This file sees to it that
// neither more threads nor a longer batch multiply that.
const (
	// lightSteps is what any thread may spend on a record, and holds up to 16 MiB. A record that needs more is heavy.
	lightSteps = value.MaxSteps / 20
	// largeRecord is the size from which a runner does not keep what it has used for a record.
	largeRecord = 1 << 20
	// resultOverhead is about what a result takes, beside its own bytes, until the sink has it.
	resultOverhead = 400
)

// heavy lets one heavy record run at a time, in the whole process.
var heavy sync.Mutex

// runHeavy starts the current record again, with all the steps that a record may take.
func (r *Runner) runHeavy() {
	r.startOver()
	heavy.Lock()
	defer heavy.Unlock()
	r.run(value.MaxSteps)
	r.releaseHeavy()
}

func (r *Runner) releaseHeavy() {
	spent := value.MaxSteps - r.machine.StepsLeft()
	r.renewMachine()
	if spent > 4*lightSteps { // A collection during this record has set the next one so far off that two would fit.
		runtime.GC()
	}
}

func (r *Runner) resultsSize() int { return r.resultBytes + (len(r.results)-r.start)*resultOverhead }

// Room is the memory that the results of one batch may take. A nil Room has no end.
type Room struct {
	Bytes int // that are left
	// MayExceed is asked, at most once, for a record whose results do not fit or which is heavy.
	MayExceed func() bool

	allowed, refused bool
}

// Refused says that the last record had to exceed the room and was not allowed to. It has neither results nor counts.
func (r *Room) Refused() bool { return r != nil && r.refused }

// Full says that no further record should be applied.
func (r *Room) Full() bool { return r != nil && (r.refused || r.Bytes < 0) }

func (r *Room) fits(bytes int) bool { return r == nil || bytes <= r.Bytes || r.exceed() }

func (r *Room) exceed() bool {
	if r == nil {
		return true
	}
	if !r.allowed && !r.refused {
		r.allowed = r.MayExceed()
		r.refused = !r.allowed
	}
	return r.allowed
}

func (r *Room) take(bytes int) {
	if r != nil {
		r.Bytes -= bytes
	}
}
