package cursor

import (
	"context"
	"fmt"

	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/poll"
	"github.com/sluice/sluice/internal/record"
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

// Feed gives the feed for a cursor's place in Kafka.
func (c *Committed) Feed(place kafka.Cursor) txn.Feed {
	standingBy := false
	open := func(_ context.Context, stored []byte) (kafka.Rows, error) {
		if standingBy {
			standingBy = false
			c.Poller.Log.Infof("Taking the cursor %s over: this replica polls now.", place.Key)
		}
		return c.open(stored)
	}
	return place.Feed(open, func() {
		if !standingBy {
			standingBy = true
			c.Poller.Log.Infof("Standing by: another member of the group %s holds the cursor %s.", place.Group(), place.Key)
		}
	})
}

func (c *Committed) open(stored []byte) (_ kafka.Rows, err error) {
	var after Position
	if stored != nil {
		if after, err = c.Reader.Columns().Decode(stored); err != nil {
			return nil, refusal(err)
		}
	}
	ctx, stop := context.WithCancel(context.Background())
	e := &epoch{columns: c.Reader.Columns(), chunks: make(chan txn.Chunk), stop: stop, done: make(chan struct{})}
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
	return *c.resolved, e.send(ctx, moveTo(e.columns.Encode(*c.resolved)))
}

// moveTo gives a chunk that has no rows and only stores a cursor.
func moveTo(stored []byte) txn.Chunk {
	return txn.Chunk{After: func(int) txn.Position { return txn.Position{Cursor: stored} }}
}

func refusal(err error) error { return txn.Fatalf("%w", err) }

// epoch is one run of the poller, as the coordinator reads it.
type epoch struct {
	columns Columns
	chunks  chan txn.Chunk
	unread  []*record.Source // of the last chunk
	behind  bool

	stop context.CancelFunc
	done chan struct{}
	err  error // why the poller has ended; set before done
}

// manyRows is a batch that more are likely to follow at once.
const manyRows = 1000

func (e *epoch) deliver(ctx context.Context, rows []*record.Source) error {
	return e.send(ctx, txn.Chunk{Sources: rows})
}

func (e *epoch) send(ctx context.Context, chunk txn.Chunk) error {
	select {
	case e.chunks <- chunk:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (e *epoch) Read(ctx context.Context, limit int) (txn.Chunk, error) {
	if len(e.unread) == 0 {
		select {
		case <-ctx.Done():
			return txn.Chunk{}, ctx.Err()
		case <-e.done:
			return txn.Chunk{}, refusal(e.err)
		case chunk := <-e.chunks:
			if len(chunk.Sources) == 0 {
				return chunk, nil
			}
			e.unread, e.behind = chunk.Sources, len(chunk.Sources) >= manyRows
		}
	}
	n := min(limit, len(e.unread))
	rows := e.unread[:n:n]
	e.unread = e.unread[n:]
	return txn.Chunk{Sources: rows, Behind: e.behind || len(e.unread) > 0, After: func(n int) txn.Position {
		after, err := e.columns.After(rows[n-1].Value)
		if err != nil { // the reader wrote the row itself; no cursor at all would be read as a new one
			panic(fmt.Sprintf("a polled row has no cursor: %v", err))
		}
		return txn.Position{Cursor: e.columns.Encode(after)}
	}}, nil
}

func (e *epoch) Committed([]byte) {}

func (e *epoch) Close() {
	e.stop()
	<-e.done
}
