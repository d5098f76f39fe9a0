package cursor

import (
	"context"
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/poll"
	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/txn"
)

// Committed is a poll as the source of a coordinator, whose sink commits the cursor with the rows: exactly once.
// Each attempt runs the poller anew from the cursor that the sink holds.
type Committed struct {
	Reader          Reader
	Poller          *poll.Poller // Each run gives it Reader as its source.
	Start           Start
	TransactionalID string                                // of the output; it is the Job of the cursor's Identity
	Peek            func(context.Context) ([]byte, error) // gives the stored cursor, or nil, while another replica holds it
	StepAside       func(context.Context)                 // offers the cursor to another replica, which may reach the database

	resolved *Position // Start, kept so that `latest` does not move on while its commit fails
}

// Open implements txn.Source.
func (c *Committed) Open(_ context.Context, from record.Positions) (txn.Reader, error) {
	r := &rowReader{id: Identity{Job: c.TransactionalID, Columns: c.Reader.Columns()}, chunks: make(chan txn.Chunk), done: make(chan struct{})}
	stored, held := from[record.Partition{}]
	var after Position
	var err error
	if stored.Cursor != nil {
		if after, err = r.id.Decode(stored.Cursor); err != nil {
			return nil, txn.Fatalf("%w", err)
		}
	}
	var ctx context.Context
	ctx, r.stop = context.WithCancel(context.Background())
	go func() {
		defer close(r.done)
		if !held {
			r.err = c.standBy(ctx)
			return
		}
		source := &failing{Reader: c.Reader, run: ctx, stepAside: c.StepAside}
		c.Poller.Source = source
		if stored.Cursor == nil {
			after, err = c.begin(ctx, source, r)
		}
		if err == nil {
			c.Reader.Seek(after)
			err = c.Poller.Run(ctx, r.deliver)
		}
		r.err = txn.Fatalf("%w", err) // The poller gives up only on what a person must mend.
	}()
	return r, nil
}

// begin stores a new cursor before there is any row, or a restart would begin at a later `latest`.
func (c *Committed) begin(ctx context.Context, source Reader, r *rowReader) (Position, error) {
	err := c.Poller.Retry(ctx, "finding where the cursor begins", func() error {
		if c.resolved != nil {
			return nil
		}
		ctx, cancel := context.WithTimeout(ctx, c.Poller.Timeout)
		defer cancel()
		after, err := source.Resolve(ctx, c.Start)
		if err == nil {
			c.resolved = &after
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	first := record.Position{Cursor: r.id.Encode(*c.resolved)}
	return *c.resolved, r.send(ctx, txn.Chunk{After: func(int) record.Position { return first }})
}

// standBy waits until ctx ends. It fails if the holder of the cursor is another job, for which it would wait for ever.
func (c *Committed) standBy(ctx context.Context) error {
	value, err := c.Peek(ctx)
	for value == nil && err == nil { // The holder has yet to store a new cursor.
		if err = poll.Sleep(ctx, 2*time.Second); err == nil {
			value, err = c.Peek(ctx)
		}
	}
	if err != nil {
		return fmt.Errorf("reading the cursor: %w", err)
	}
	// Other faults, such as a newer format during an upgrade, count only once this replica has to poll.
	if stored, err := Decode(value); err == nil && stored.CheckJob(c.TransactionalID) != nil {
		return txn.Fatalf("%w", stored.CheckJob(c.TransactionalID))
	}
	<-ctx.Done()
	return ctx.Err()
}
