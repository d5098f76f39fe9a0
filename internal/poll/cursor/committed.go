package cursor

import (
	"context"

	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/poll"
	"github.com/sluice/sluice/internal/txn"
)

// Committed feeds a reader's rows to a transaction coordinator, which commits the cursor with them: exactly once.
// Each epoch runs the poller anew from the cursor that Kafka holds.
type Committed struct {
	Reader Reader
	Poller *poll.Poller // whose source is Reader
	Start  Start

	resolved *Position // Start, kept so that `latest` does not move on while its commit fails
}

// Feed gives the feed for a cursor's place in Kafka, and the job whose output has that transactional_id.
func (c *Committed) Feed(place kafka.Cursor, job string) txn.Feed {
	id, standingBy := Identity{Job: job, Columns: c.Reader.Columns()}, false
	open := func(_ context.Context, stored []byte) (kafka.Rows, error) {
		if standingBy {
			standingBy = false
			c.Poller.Log.Infof("Taking the cursor %s over: this replica polls now.", place.Key)
		}
		return c.open(id, stored)
	}
	return place.Feed(open, func() kafka.Rows {
		if !standingBy {
			standingBy = true
			c.Poller.Log.Infof("Standing by: another member of the group %s holds the cursor %s.", place.Group(), place.Key)
		}
		return standby{place: place, job: job}
	})
}

func (c *Committed) open(id Identity, stored []byte) (_ kafka.Rows, err error) {
	var after Position
	if stored != nil {
		if after, err = id.Decode(stored); err != nil {
			return nil, refusal(err)
		}
	}
	ctx, stop := context.WithCancel(context.Background())
	e := &epoch{id: id, chunks: make(chan txn.Chunk), stop: stop, done: make(chan struct{})}
	go func() {
		defer close(e.done)
		if stored == nil {
			after, e.err = c.begin(ctx, e)
		}
		if e.err == nil {
			c.Reader.Seek(after)
			e.err = c.Poller.Run(ctx, e.deliver)
		}
	}()
	return e, nil
}

// begin stores a new cursor before there is any row, or a restart would begin at a later `latest`.
func (c *Committed) begin(ctx context.Context, e *epoch) (Position, error) {
	err := c.Poller.Retry(ctx, "finding where the cursor begins", func() error {
		if c.resolved != nil {
			return nil
		}
		ctx, cancel := context.WithTimeout(ctx, c.Poller.Timeout)
		defer cancel()
		after, err := c.Reader.Resolve(ctx, c.Start)
		if err == nil {
			c.resolved = &after
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return *c.resolved, e.send(ctx, moveTo(e.id.Encode(*c.resolved)))
}

// moveTo gives a chunk that has no rows and only stores a cursor.
func moveTo(stored []byte) txn.Chunk {
	return txn.Chunk{After: func(int) txn.Position { return txn.Position{Cursor: stored} }}
}

func refusal(err error) error { return txn.Fatalf("%w", err) }
