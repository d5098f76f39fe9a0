// Package txn commits the results of source records together with the positions that they were read at.
//
// A Coordinator reads a Feed and hands out batches. Outputs stage their results in the batch. When a batch is
// acked, the coordinator drops the results of its failed records, adds their dead letters, and produces the rest in
// source order. A transaction holds only such finished batches, so no processor can hold one open.
//
// Work happens in epochs. Whatever goes wrong, the epoch ends, and the next one starts with a new producer from
// the positions that the broker says are committed. Nothing read in one epoch is written in another.
//
// The decisions are in machine and plan, which do no I/O; epoch and writer carry them out.
package txn

import (
	"context"
	"fmt"

	"github.com/sluice/sluice/internal/record"
)

// Lane is a sequence of records whose order is kept: a partition, or the rows of a poll, which have no topic.
type Lane struct {
	Topic     string
	Partition int32
}

func (l Lane) String() string {
	if l.Topic == "" {
		return "the poll"
	}
	return fmt.Sprintf("%s:%d", l.Topic, l.Partition)
}

// Position is where a lane goes on.
type Position struct {
	Offset      int64  // of the next record to read
	LeaderEpoch int32  // of the last record read, by which a broker notices a truncated log
	Cursor      []byte // of the last row read, as it is stored
}

// Chunk is the next records of one lane. One with no sources only moves the position.
type Chunk struct {
	Lane    Lane
	Sources []*record.Entry
	// After gives the position that follows the first n sources. It is called later, on another goroutine, with
	// an n of len(Sources) or from 1 up.
	After  func(n int) Position
	Behind bool // more is waiting to be read, so a commit need not hurry
}

// Feed is where records come from and where their positions are kept.
type Feed interface {
	// Open waits until this replica has a share of the feed, and starts it at the committed positions.
	Open(ctx context.Context) (Share, error)
	// Job names whose records these are, in their dead letters.
	Job() string
	// Reads says whether the feed reads or owns a topic, to which results therefore must not go.
	Reads(topic string) bool
	Close(ctx context.Context)
}

// Share is the part of a feed that one replica reads for one epoch.
type Share interface {
	Member() Member
	// Revoked is closed when the group wants the share back, which it then waits for until Close.
	Revoked() <-chan struct{}
	// Read waits for a chunk of at most limit records. If ctx ends first, it takes nothing.
	Read(ctx context.Context, limit int) (Chunk, error)
	// Progress gives what a commit must write so that a later share starts at these positions.
	Progress(positions map[Lane]Position) Progress
	// Commit commits offsets outside of any transaction.
	Commit(ctx context.Context, progress Progress) error
	// Committed says that progress is committed, either way.
	Committed(progress Progress)
	Close()
}

// Pauser is a share that can stop one lane while the others flow. It is called between reads.
type Pauser interface {
	Pause(lane Lane)
	Resume(lane Lane, at Position)
}

// Member is the place in a consumer group under which a share was read. Brokers refuse its commits once the
// group has moved on, which is what fences a frozen replica.
type Member struct {
	Cluster, Group string
	Instance, ID   string
	Generation     int32
}

// Progress is what a commit writes beside the results.
type Progress struct {
	Member  Member
	Offsets []Offset
	State   *record.Entry // a record to produce, such as a cursor, or nil. The one offset is then set to follow it
}

// Offset is a lane's position as a consumer group stores it.
type Offset struct {
	Lane
	Position
	TopicID  [16]byte
	Metadata string
}

// Fatal is an error that no new epoch can mend. It stops the coordinator, and the process.
type Fatal struct{ error }

// Fatalf makes a Fatal.
func Fatalf(format string, args ...any) error { return Fatal{fmt.Errorf(format, args...)} }

func (f Fatal) Unwrap() error { return f.error }
