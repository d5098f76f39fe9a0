package txn

import (
	"context"
	"time"

	"github.com/sluice/sluice/internal/record"
)

type simSource struct{ *simReplica }

func (c simSource) Open(ctx context.Context, from record.Positions) (Reader, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.request(ctx, func() error { return nil }); err != nil {
		return nil, err
	}
	r := &simReader{simulation: c.simulation, session: c.session, next: indexes{}}
	for partition, position := range from {
		r.next[partition] = c.indexAt(position)
	}
	c.openReaders++
	if c.pausable {
		return simPauser{r}, nil
	}
	return r, nil
}

type simReader struct {
	*simulation
	session *simSession
	next    indexes // of the partitions that are not paused
}

func (r *simReader) Read(ctx context.Context, limit int) (Chunk, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.session.checkRoom(limit)
	for delay := r.latency() / 4; ; {
		if err := r.session.replica.wait(ctx, delay); err != nil {
			return Chunk{}, err
		}
		if r.fault(readError, 0.005) {
			return Chunk{}, errNoReply
		}
		var partition record.Partition
		if partition, delay = r.soonest(); delay <= 0 {
			return r.take(partition, limit), nil
		}
	}
}

// soonest gives one of the partitions that have a record, or else the time until one has.
func (r *simReader) soonest() (record.Partition, time.Duration) {
	delay := 24 * time.Hour
	for _, i := range r.rng.Perm(len(r.partitions)) {
		partition := r.partitions[i]
		if next, reads := r.next[partition]; reads && next < len(r.records[partition]) {
			if delay = min(delay, time.Until(r.records[partition][next].arrives)); delay <= 0 {
				return partition, 0
			}
		}
	}
	return record.Partition{}, delay
}

func (r *simReader) take(partition record.Partition, limit int) Chunk {
	records, from := r.records[partition], r.next[partition]
	var entries []*record.Entry
	end := from
	for most := min(len(records), from+1+r.rng.IntN(limit)); end < most && !records[end].arrives.After(time.Now()); end++ {
		if records[end].fate != gap {
			entries = append(entries, r.entryAt(partition, end))
		}
	}
	if len(entries) == 0 {
		r.counts[emptyChunk]++
	}
	r.next[partition] = end
	r.notef("%s reads %d to %d of %s", r.session.name, from, end-1, partition)
	return Chunk{Partition: partition, Entries: entries, Owed: r.owedOf(entries), Behind: r.rng.IntN(3) == 0, After: func(n int) record.Position {
		if n == len(entries) {
			return r.positionAt(end)
		}
		return r.positionAt(indexOf(entries[n-1]) + 1)
	}}
}

func (r *simReader) Committed(positions record.Positions) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for partition, position := range positions {
		if r.indexAt(position) > r.broker.positions[partition] {
			r.failf("%s: the reader was told of a position of %s that is not committed", r.session.name, partition)
		}
	}
}

func (r *simReader) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.session.replica.openReaders--
}

type simPauser struct{ *simReader }

func (r simPauser) Pause(partition record.Partition) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.counts[pause]++
	r.notef("%s pauses %s", r.session.name, partition)
	delete(r.next, partition)
}

func (r simPauser) Resume(partition record.Partition, at record.Position) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.notef("%s resumes %s at %d", r.session.name, partition, r.indexAt(at))
	r.next[partition] = r.indexAt(at)
}
