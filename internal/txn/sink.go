package txn

import (
	"context"
	"errors"
	"fmt"

	"github.com/sluice/sluice/internal/record"
)

// Sink is where results go. It owns the positions: it stores them with the results, and decides which replica may
// move them.
type Sink interface {
	// Open waits until this replica knows which partitions it owns. By then their earlier owners are fenced: no
	// commit of theirs can change a position any more. That includes this replica's own earlier sessions.
	Open(ctx context.Context) (Session, error)
	Close(ctx context.Context)
}

// Session writes to a sink for one attempt, one transaction after another. After any error, only Pacing and Close
// are called.
type Session interface {
	// Positions gives the partitions that the session owns, each with the position that was last committed.
	Positions() record.Positions
	// Ownership ends when the partitions must be handed over. The sink lets the session commit until it is closed.
	Ownership() context.Context
	// Check sets a *Rejection as the error of each result that the sink is known not to take.
	Check(ctx context.Context, results []Result) error
	// Write adds results to the transaction, which begins if need be, and calls done once it holds them no more.
	// It leaves the errors of single results to Commit.
	Write(ctx context.Context, results []Result, done func()) error
	// Commit commits what was written together with the positions, or nothing. Either may be empty. RejectedResults
	// prove that nothing committed, and OnlyResultsCommitted that the results did. Any other error leaves that open.
	Commit(ctx context.Context, positions record.Positions) error
	// Pacing is asked once after each commit, and when the attempt has failed.
	Pacing() Pacing
	// Close aborts an open transaction, if the sink can be reached.
	Close(ctx context.Context)
}

// Output stands for the settings of the output that staged a result. Several outputs may write through one sink, and
// only that sink knows what the settings are.
type Output interface {
	// CheckDeadLetters says why the output has no place for dead letters, or gives nil if it has one.
	CheckDeadLetters() error
}

// Result is one record for the sink to write.
type Result struct {
	Entry      record.Entry  // what to write, and where
	Original   *record.Entry // what it was made of
	Output     Output
	Rule       string
	Owner      *record.Owner
	Err        error // fails Owner or, if there is none, Original
	DeadLetter bool  // Entry is the dead letter of Original, and the sink knows where those go
	Kept       bool  // nothing failed: the dead letter stays for a rule that is disabled or gone
}

var slabs record.Slabs[Result]

// NewResults gives room for the results to stage.
func NewResults(n int) []Result { return slabs.Take(n) }

// Rejection is why a sink does not take a result.
type Rejection struct {
	Kind      string // one of a few, so that it can be a metric's label
	Text      string
	Temporary bool // the record is not at fault, and must wait instead of becoming a dead letter
}

// Rejectf makes a Rejection.
func Rejectf(kind, format string, args ...any) *Rejection {
	return &Rejection{Kind: kind, Text: fmt.Sprintf(format, args...)}
}

func (r *Rejection) Error() string { return r.Text }

func isTemporary(err error) bool {
	rejection, ok := errors.AsType[*Rejection](err)
	return ok && rejection.Temporary
}

// OnlyResultsCommitted is the error of a sink that commits positions after the results, and has failed between the two.
type OnlyResultsCommitted struct{ Cause error }

func (e OnlyResultsCommitted) Error() string { return e.Cause.Error() }
func (e OnlyResultsCommitted) Unwrap() error { return e.Cause }

// RejectedResults is the error of a commit that failed because of these results, which Check had passed. The error of
// each is a *Rejection.
type RejectedResults []*Result

func (r RejectedResults) Error() string {
	return fmt.Sprintf("%d of its records cannot be written, the first because %v", len(r), r[0].Err)
}
