package poll

import (
	"context"
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/poll/dberr"
	"github.com/sluice/sluice/internal/record"
)

const (
	batchRows  = 5000
	batchBytes = 1 << 20
	// maxSnapshotBytes stops a query that was never meant as a snapshot before it takes all memory.
	maxSnapshotBytes = 1 << 30
	progressEvery    = 10 * time.Second
)

type batch = []*record.Entry

// Rows gathers the rows of one poll into batches or a snapshot, and watches that the poll makes progress.
type Rows struct {
	poller   *Poller
	deliver  func(batch) error
	watchdog watchdog

	data     []byte        // It holds the undelivered rows one after another.
	ends     []int         // Each row ends at this offset in data.
	snapshot *snapshotText // It takes the place of both, if the poll is a snapshot.

	delivered   chan error // It gives the result of the batch in flight, and is nil if there is none.
	undelivered error

	count         int64
	started, told time.Time
	paused        time.Duration
}

func newRows(p *Poller, deliver func(batch) error) *Rows {
	now := time.Now()
	r := &Rows{poller: p, deliver: deliver, started: now, told: now}
	if p.Snapshot {
		r.snapshot = &snapshotText{previous: p.lastSnapshot}
		r.snapshot.add([]byte{'['})
	}
	return r
}

// Add takes a copy of one row of JSON. It blocks while the pipeline is full.
func (r *Rows) Add(row []byte) error {
	r.Progress()
	r.count++
	if r.poller.Snapshot {
		return r.addToSnapshot(row)
	}
	if len(r.ends) == batchRows || len(r.data)+len(row) > batchBytes {
		size := len(r.data)
		if err := r.flush(); err != nil {
			return err
		}
		r.data = make([]byte, 0, min(size+size/8, batchBytes)) // The next batch probably has a similar size.
	}
	r.data = append(r.data, row...)
	r.ends = append(r.ends, len(r.data))
	return nil
}

func (r *Rows) addToSnapshot(row []byte) error {
	if r.snapshot.size+len(row) > maxSnapshotBytes {
		return &dberr.Fault{Cause: fmt.Sprintf("the snapshot is larger than %d MiB", maxSnapshotBytes>>20), Remedy: "select less, or turn snapshot off"}
	}
	if r.count > 1 {
		r.snapshot.add([]byte{','})
	}
	r.snapshot.add(row)
	return nil
}

// Progress says that the store has answered, which restarts the timeout.
func (r *Rows) Progress() { r.watchdog.moved.Store(true) }

// Pause sleeps for d. The time does not count against the timeout.
func (r *Rows) Pause(ctx context.Context, d time.Duration) error {
	return r.unwatched(func() error { return Sleep(ctx, d) })
}

func (r *Rows) unwatched(wait func() error) error {
	r.watchdog.paused.Store(true)
	defer r.watchdog.paused.Store(false)
	defer r.Progress()
	start := time.Now()
	err := wait()
	r.paused += time.Since(start)
	return err
}

func (r *Rows) flush() error {
	if len(r.ends) == 0 {
		return nil
	}
	sources, rows := make([]record.Entry, len(r.ends)), make(batch, len(r.ends))
	start := 0
	for i, end := range r.ends {
		sources[i].Value = r.data[start:end:end]
		rows[i], start = &sources[i], end
	}
	r.data, r.ends = nil, r.ends[:0]
	if time.Since(r.told) > progressEvery {
		r.told = time.Now()
		r.poller.Log.Infof("Still reading: %d rows in %v.", r.count, time.Since(r.started).Round(time.Second))
	}
	return r.send(rows, int64(len(rows)))
}

// finish sends what is left.
func (r *Rows) finish() error {
	if r.poller.Snapshot {
		r.snapshot.add([]byte{']'})
		r.poller.lastSnapshot, r.snapshot = r.snapshot.whole(), nil
		return r.send(batch{{Value: r.poller.lastSnapshot}}, r.count)
	}
	if r.told != r.started {
		r.poller.Log.Infof("Read %d rows in %v.", r.count, time.Since(r.started).Round(time.Second))
	}
	return r.flush()
}

// send delivers in the background, so that the source reads the next batch meanwhile.
func (r *Rows) send(rows batch, count int64) error {
	if err := r.awaitDelivery(); err != nil {
		return err
	}
	r.poller.Meter.Observe(metricRows, count)
	delivered := make(chan error, 1)
	r.delivered = delivered
	go func() { delivered <- r.deliver(rows) }()
	return nil
}

// awaitDelivery waits for the batch in flight. After a failure it always fails, so that no batch follows a lost one.
func (r *Rows) awaitDelivery() error {
	if r.delivered != nil {
		r.undelivered = r.unwatched(func() error { return <-r.delivered })
		r.delivered = nil
	}
	return r.undelivered
}
