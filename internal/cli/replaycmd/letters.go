package replaycmd

import (
	"context"

	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/txn"
)

// letters is a txn.Reader of a replay's extents, one after another.
type letters struct {
	replay  *replay
	extents []kafka.Extent // none while another replay holds the cursor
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

	var originals []*record.Entry
	var places []int // of each original's letter in taken
	for i, entry := range taken {
		if letter, err := record.ReadDeadLetter(entry); err == nil && l.replay.owns(letter) {
			originals, places = append(originals, letter.Original), append(places, i)
		}
	}
	before, extent, next := l.at, l.extent, l.after
	if len(l.fetched) > 0 {
		next = l.fetched[0].Offset
	}
	end := before.movedTo(extent, next, len(originals), len(taken)-len(originals))
	l.at = end
	return txn.Chunk{Entries: originals, Behind: end.left(l.extents) > 0, After: func(n int) record.Position {
		if n == len(originals) {
			return record.Position{Cursor: end.bytes()}
		}
		return record.Position{Cursor: before.movedTo(extent, taken[places[n]].Offset, n, places[n]-n).bytes()}
	}}, nil
}

func (l *letters) fetch(ctx context.Context) (err error) {
	for _, l.extent = range l.extents {
		if from := l.at.next(l.extent); from < l.extent.End {
			l.fetched, l.after, err = l.replay.peeker.Next(ctx, l.extent, from)
			return err
		}
	}
	<-ctx.Done()
	return ctx.Err()
}

func (l *letters) Committed(positions record.Positions) {
	if committed, moved := positions[record.Partition{}]; moved {
		at, _ := parsePosition(committed.Cursor) // Read has made it.
		l.replay.reached(at)
	}
}

func (l *letters) Close() {}
