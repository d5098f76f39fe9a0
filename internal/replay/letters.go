package replay

import (
	"context"

	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/txn"
)

// letters implements kafka.Rows: it reads the replay's extents one after another, and gives each letter as the
// record that it was made of.
type letters struct {
	*Replay
	at      position
	extent  kafka.Extent
	fetched []*record.Entry
	after   int64 // the offset that follows fetched
}

func (l *letters) Read(ctx context.Context, limit int) (txn.Chunk, error) {
	if len(l.fetched) == 0 {
		if err := l.fetch(ctx); err != nil {
			return txn.Chunk{}, err
		}
	}
	taken := l.fetched[:min(limit, len(l.fetched))]
	l.fetched = l.fetched[len(taken):]

	var sources []*record.Entry
	var places []int // of each source in taken
	for i, letter := range taken {
		if origin, err := txn.Origin(letter); err == nil && l.job.owns(letter, origin) {
			sources, places = append(sources, origin), append(places, i)
		}
	}
	before, extent, next := l.at, l.extent, l.after
	if len(l.fetched) > 0 {
		next = l.fetched[0].Offset
	}
	end := before.movedTo(extent, next, len(sources), len(taken)-len(sources))
	l.at = end
	return txn.Chunk{Sources: sources, Behind: end.left(l.extents) > 0, After: func(n int) txn.Position {
		if n == len(sources) {
			return txn.Position{Cursor: end.bytes()}
		}
		return txn.Position{Cursor: before.movedTo(extent, taken[places[n]].Offset, n, places[n]-n).bytes()}
	}}, nil
}

func (l *letters) fetch(ctx context.Context) (err error) {
	for _, l.extent = range l.extents {
		if from := l.at.next(l.extent); from < l.extent.End {
			l.fetched, l.after, err = l.peeker.Next(ctx, l.extent, from)
			return err
		}
	}
	<-ctx.Done()
	return ctx.Err()
}

func (l *letters) Committed(cursor []byte) {
	at, _ := parsePosition(cursor)
	l.reached(at)
}

func (l *letters) Close() {}
