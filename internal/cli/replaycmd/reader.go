package replaycmd

import (
	"context"

	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/txn"
)

// reader is a txn.Reader of a pass's extents, one after another. Its last chunk holds one empty item, so that even a
// pass with nothing to read ends with a commit.
type reader struct {
	pass    *pass
	ledger  *ledger
	todo    []kafka.Extent
	ended   bool // also while another command holds the cursor
	backlog *kafka.Backlog

	fetched []*record.Entry
	unused  kafka.Extent // the offsets that were read for fetched, and that no item has yet
}

func (r *reader) Read(ctx context.Context, limit int) (txn.Chunk, error) {
	for r.ended || r.ledger.full() {
		select {
		case <-r.ledger.freed:
		case <-ctx.Done():
			return txn.Chunk{}, ctx.Err()
		}
	}
	fetches := len(r.fetched) == 0
	if fetches {
		if err := r.fetch(ctx); err != nil {
			return txn.Chunk{}, err
		}
	}
	items := r.take(limit)
	items[0].opensFetch = fetches
	before := r.ledger.add(items, r.ended)
	chunk := txn.Chunk{Owed: make(map[*record.Entry]record.Owed, len(items)), Behind: !r.ended && !r.ledger.full()}
	var places []int // of each of the chunk's entries among the items
	for i := range items {
		if original := items[i].original; original != nil {
			chunk.Entries, places, chunk.Owed[original] = append(chunk.Entries, original), append(places, i), items[i].owed
		}
	}
	places = append(places, len(items))
	chunk.After = func(n int) record.Position { return record.Position{Offset: before + int64(places[n])} }
	return chunk, nil
}

func (r *reader) fetch(ctx context.Context) (err error) {
	if r.backlog == nil || length(r.backlog.Left) == 0 {
		if len(r.todo) == 0 {
			r.ended, r.unused = true, kafka.Extent{}
			return nil
		}
		r.backlog, r.todo = r.pass.from.Backlog(r.todo[0]), r.todo[1:]
	}
	from := r.backlog.Left.Start
	if r.fetched, r.unused, err = r.backlog.Next(ctx); err == nil && r.unused.Start > from {
		r.pass.log.Warnf("Offsets %d to %d of %s were deleted before they could be read", from, r.unused.Start-1, r.unused.Of())
	}
	return err
}

// take makes items of the next entries. A fetch with no entry gives one empty item, which moves the position.
func (r *reader) take(limit int) []item {
	entries := r.fetched[:min(limit, len(r.fetched))]
	r.fetched = r.fetched[len(entries):]
	items := make([]item, max(len(entries), 1))
	items[0].read = r.unused
	for i, e := range entries {
		items[i] = r.pass.work.take(e, r.unused)
		items[i].read, items[i].cost = r.unused.Between(r.unused.Start, e.Offset+1), record.Size(e)+itemCost
		r.unused.Start = e.Offset + 1
	}
	if len(r.fetched) == 0 {
		items[len(items)-1].read.End = r.unused.End
	}
	return items
}

// Committed has nothing to do: the session has told the ledger.
func (r *reader) Committed(record.Positions) {}

func (r *reader) Close() {}
