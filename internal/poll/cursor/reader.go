package cursor

import (
	"context"
	"fmt"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/txn"
)

// manyRows is the size from which a batch is likely to be followed by another at once.
const manyRows = 1000

// rowReader is one run of the poller, as the coordinator reads it. It implements txn.Reader.
type rowReader struct {
	id     Identity
	chunks chan txn.Chunk
	unread []*record.Entry // of the last chunk
	behind bool

	stop context.CancelFunc
	done chan struct{}
	err  error // why the poller has ended; set before done
}

func (r *rowReader) deliver(ctx context.Context, rows []*record.Entry) error {
	return r.send(ctx, txn.Chunk{Entries: rows})
}

func (r *rowReader) send(ctx context.Context, chunk txn.Chunk) error {
	select {
	case r.chunks <- chunk:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (r *rowReader) Read(ctx context.Context, limit int) (txn.Chunk, error) {
	if len(r.unread) == 0 {
		select {
		case <-ctx.Done():
			return txn.Chunk{}, ctx.Err()
		case <-r.done:
			return txn.Chunk{}, r.err
		case chunk := <-r.chunks:
			if len(chunk.Entries) == 0 {
				return chunk, nil
			}
			r.unread, r.behind = chunk.Entries, len(chunk.Entries) >= manyRows
		}
	}
	n := min(limit, len(r.unread))
	rows := r.unread[:n:n]
	r.unread = r.unread[n:]
	return txn.Chunk{Entries: rows, Behind: r.behind || len(r.unread) > 0, After: func(n int) record.Position {
		after, err := r.id.Columns.After(rows[n-1].Value)
		if err != nil { // It cannot be, since the reader wrote the row. To store no cursor would restart the table.
			panic(fmt.Sprintf("a polled row has no cursor: %v", err))
		}
		return record.Position{Cursor: r.id.Encode(after)}
	}}, nil
}

func (r *rowReader) Committed(record.Positions) {}

func (r *rowReader) Close() {
	r.stop()
	<-r.done
}
