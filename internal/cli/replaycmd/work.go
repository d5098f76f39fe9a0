package replaycmd

import (
	"context"

	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/record"
)

// work says what a pass reads, what it sends through the pipeline, and how that changes the position.
type work interface {
	// begin starts an attempt from the committed position, and gives what is left to read. The other methods belong to
	// that attempt, and change that position.
	begin(ctx context.Context, at *position, rules inForce) ([]kafka.Extent, error)
	// take says what becomes of an entry. It is called on another goroutine than advance.
	take(e *record.Entry, in kafka.Extent) item
	// advance notes offsets that are about to commit. Times spans those of their records that went through the pipeline.
	advance(read kafka.Extent, times span)
	// finish follows the last advance.
	finish()
}

// refusal is an error that ends the command, since another attempt would meet it again.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// item is one entry that was read. The zero value is passed over and not counted.
type item struct {
	original *record.Entry // what goes through the pipeline, if anything does
	owed     record.Owed
	again    bool          // An earlier replay has taken it.
	stays    *record.Entry // the letter to write back, for a later replay
	// staysIfDelivered takes the place of stays once the record has given a result.
	staysIfDelivered *record.Entry

	fate    fate
	cause   string // of a fate that left a letter
	results int64

	read       kafka.Extent // its offset, and those before it that hold no entry
	opensFetch bool
	cost       int // bytes
}

// fate is what became of an item. Where its results had several, the one that is listed last counts.
type fate int

const (
	uncounted        fate = iota
	foreign               // It is no dead letter of this job.
	passedOver            // The flags do not ask for it.
	backfilledBefore      // A backfill has run all the rules that it owes.
	replayedBefore        // A replay has run the rule that is being backfilled.
	dropped
	superseded
	delivered
	kept
	failed
	fates
)

func (it *item) meet(f fate, cause string) {
	if f > it.fate {
		it.fate, it.cause = f, cause
	}
}
