// Package txn commits the results of records together with the positions that the records were read at. It decides
// in which order results are written and when they commit, between any Source and any Sink.
//
// A Coordinator reads the source and hands out batches. Outputs only stage their results in the batch. When a batch is
// acked, the coordinator replaces the results of its failed records by dead letters, and writes all to the sink in the
// order of reading. A transaction holds only such finished batches, so no processor can keep one open.
//
// There is one failure path. Whatever goes wrong, the attempt ends, and the next one starts from the positions that
// the sink says are committed. Nothing that was read in one attempt is written in another.
//
// The decisions are in machine and plan, which do no I/O of their own. An attempt carries them out.
package txn

import (
	"context"
	"fmt"

	"github.com/sluice/sluice/internal/record"
)

// Source is where records come from. It keeps no position: the sink tells it where to start.
type Source interface {
	// Open starts to read the partitions that have a position, which may be none. Its context lasts only for the call.
	Open(ctx context.Context, from record.Positions) (Reader, error)
}

// Reader reads a source for one attempt.
type Reader interface {
	// Read waits for a chunk of at most limit entries. If ctx ends first, it takes nothing.
	Read(ctx context.Context, limit int) (Chunk, error)
	// Committed tells the reader of a commit. It is called on another goroutine than Read.
	Committed(record.Positions)
	Close()
}

// Pauser is a Reader that can stop one partition while the others flow. It is called between reads.
type Pauser interface {
	Pause(record.Partition)
	Resume(record.Partition, record.Position)
}

// Placer is a Reader whose entries have no offset, and which names them for the log in another way.
type Placer interface {
	Place(*record.Entry) string
}

// Chunk is the next entries of one partition. A chunk with no entries only moves the position.
type Chunk struct {
	Partition record.Partition
	Entries   []*record.Entry
	// After gives the position that follows the first n entries. It is called later, on another goroutine, and n is 0
	// only if there are no entries.
	After  func(n int) record.Position
	Behind bool // more is waiting to be read, so a commit need not hurry
	// Owed is set by a replay or a backfill. It says of each entry which rules' results are to be written. An entry
	// that it leaves out is owed every rule. Nothing may change it once it has been read.
	Owed map[*record.Entry]record.Owed
}

// Fatal is an error that no new attempt can mend. It stops the coordinator.
type Fatal struct{ error }

// Fatalf makes a Fatal.
func Fatalf(format string, args ...any) error { return Fatal{fmt.Errorf(format, args...)} }

func (f Fatal) Unwrap() error { return f.error }
