package cursor

import (
	"context"
	"fmt"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/txn"
)

// manyRows is a batch that more are likely to follow at once.
const manyRows = 1000

// epoch is one run of the poller, as the coordinator reads it.
type epoch struct {
	id     Identity
	chunks chan txn.Chunk
	unread []*record.Entry // of the last chunk
	behind bool

	stop context.CancelFunc
	done chan struct{}
	err  error // why the poller has ended; set before done
}

func (e *epoch) deliver(ctx context.Context, rows []*record.Entry) error {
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
		after, err := e.id.Columns.After(rows[n-1].Value)
		if err != nil { // the reader wrote the row itself; no cursor at all would be read as a new one
			panic(fmt.Sprintf("a polled row has no cursor: %v", err))
		}
		return txn.Position{Cursor: e.id.Encode(after)}
	}}, nil
}

func (e *epoch) Committed([]byte) {}

func (e *epoch) Close() {
	e.stop()
	<-e.done
}
