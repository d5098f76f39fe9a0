package history

import (
	"context"
	"errors"
)

// Journal stores the history of one processor's rules, for all the replicas of a job.
type Journal interface {
	// Read gives the entries that it has not given yet, up to all that had been appended when it was called. If it has
	// had to start over, as when the store was deleted, it gives them all and says so.
	Read(ctx context.Context) (entries []Entry, startedOver bool, err error)
	// Append may fail although it has stored the entries.
	Append(ctx context.Context, entries ...Entry) error
	Close()
}

var (
	// ErrRefused marks the error of a Journal that will fail again until someone grants or mends something.
	ErrRefused = errors.New("the history cannot be used")
	// ErrTooLarge marks the error of an entry that a Journal cannot hold.
	ErrTooLarge = errors.New("a version of the rules is too large")
)
