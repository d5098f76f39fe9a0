package txn

import (
	"errors"
	"fmt"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/telemetry"
)

// report tells the log and the metrics what happens. Only the writing goroutine calls it.
type report struct {
	log   telemetry.Logger
	meter *telemetry.Meter
	place func(*record.Entry) string

	// These count the open transaction, and are reported once it has committed.
	consumed    map[record.Partition]int
	deadLetters map[letterKind]int
	lastFailure string

	waiting         map[record.Partition]*telemetry.Throttle
	failing         *telemetry.Throttle // nil while attempts succeed
	letterLines     telemetry.Throttle
	unloggedLetters int
}

type letterKind struct {
	from record.Partition
	kind string
}

func newReport(log telemetry.Logger, meter *telemetry.Meter) *report {
	meter.CountRestarts(0)
	return &report{
		log: log, meter: meter, place: record.Place, consumed: map[record.Partition]int{}, deadLetters: map[letterKind]int{},
		waiting: map[record.Partition]*telemetry.Throttle{},
	}
}

func (r *report) wrote(b *Batch, p plan) {
	r.consumed[b.Partition] += p.covered
	switch waited := r.waiting[b.Partition] != nil; {
	case errors.Is(p.blocked, errSetAside):
	case p.blocked != nil:
		if !waited {
			r.waiting[b.Partition] = &telemetry.Throttle{}
		}
		r.meter.SetWaiting(b.Partition, true)
		line := fmt.Sprintf("Reading of %s waits at %s, which is tried again until it passes: %v", b.Partition, r.place(b.Entries[p.covered]), p.blocked)
		if r.waiting[b.Partition].Remind(line) {
			r.log.Errorf("%s", line)
		}
	case waited:
		r.log.Infof("Reading of %s goes on", b.Partition)
		delete(r.waiting, b.Partition)
		r.meter.SetWaiting(b.Partition, false)
	}
}

func (r *report) failed(failures []failure) {
	var last failure
	for _, f := range failures {
		if cause, ok := errors.AsType[*fault.Error](f.cause); ok && cause.Kind == fault.Kept { // The replay tells of it.
			continue
		}
		kind := "processor"
		if rejection, ok := errors.AsType[*Rejection](f.cause); ok {
			kind = rejection.Kind
		}
		r.deadLetters[letterKind{record.PartitionOf(f.original), kind}]++
		last = f
	}
	if last.original != nil {
		r.lastFailure = r.place(last.original) + ": " + loggable(last.cause)
	}
}

func (r *report) lettersCommitted() {
	for letters, n := range r.deadLetters {
		r.meter.CountDeadLetters(letters.from, letters.kind, n)
		r.unloggedLetters += n
	}
	if len(r.deadLetters) > 0 && r.letterLines.Remind("") {
		r.log.Warnf("Failed records: %d. The last is of %s", r.unloggedLetters, r.lastFailure)
		r.unloggedLetters = 0
	}
	clear(r.deadLetters)
}

func (r *report) committed() {
	for partition, n := range r.consumed {
		r.meter.CountConsumed(partition, n)
	}
	r.lettersCommitted()
	if r.failing != nil {
		r.log.Infof("Commits go through again")
		r.failing = nil
	}
	r.forgetTransaction()
}

func (r *report) forgetTransaction() {
	clear(r.consumed)
	clear(r.deadLetters)
}

func (r *report) attemptEnded(cause error) {
	r.forgetTransaction()
	if _, waits := errors.AsType[waitError](cause); waits { // The log has named the record, and it still waits.
		return
	}
	for partition := range r.waiting { // It may be another replica's now.
		r.meter.SetWaiting(partition, false)
	}
	if cause == nil {
		return
	}
	r.meter.CountRestarts(1)
	if r.failing == nil {
		r.failing = &telemetry.Throttle{}
	}
	if r.failing.Remind(cause.Error()) {
		r.log.Warnf("Waiting to try again, from the last commit: %v", cause)
	}
}
