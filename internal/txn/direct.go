package txn

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/telemetry"
)

// Direct writes the results of inputs that have no coordinator, in one transaction for each call and with no positions.
type Direct struct {
	mu      sync.Mutex
	sink    Sink
	session Session // nil until it is needed
	writer  *writer

	commitFrom time.Time // the earliest time for the next commit
}

// NewDirect takes the sink over, and opens it at the first write.
func NewDirect(sink Sink, log telemetry.Logger, meter *telemetry.Meter) *Direct {
	return &Direct{sink: sink, writer: newWriter("", log, meter)}
}

// Write commits, for every record, its results and any dead letter. After an error, all has committed or nothing.
func (d *Direct) Write(ctx context.Context, results []Result) error {
	var entries []*record.Entry
	seen := map[*record.Entry]bool{}
	for i := range results {
		if original := results[i].Original; !seen[original] {
			entries, seen[original] = append(entries, original), true
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if left := time.Until(d.commitFrom); left > 0 {
		select {
		case <-time.After(left):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	d.writer.rejections = newRejections(byAddress) // A rejection says nothing of the records of another call.
	for {
		blocked, err := d.commit(ctx, entries, slices.Clone(results))
		if err == nil {
			return blocked
		}
		d.closeSession()
		if _, rejected := errors.AsType[RejectedResults](err); !rejected { // Otherwise the next pass fails those records.
			return err
		}
	}
}

// commit writes nothing if one of the records must wait, and then says why.
func (d *Direct) commit(ctx context.Context, entries []*record.Entry, results []Result) (blocked, err error) {
	if d.session == nil {
		if d.session, err = d.sink.Open(ctx); err != nil {
			return nil, err
		}
	}
	p, err := d.writer.plan(ctx, d.session, Chunk{Entries: entries}, results)
	if err != nil || p.blocked != nil {
		return p.blocked, err
	}
	if err := d.writer.write(ctx, d.session, p, func() {}); err != nil {
		return nil, err
	}
	err = d.writer.commit(ctx, d.session, nil)
	d.commitFrom = time.Now().Add(d.session.Pacing().Interval)
	return nil, err
}

func (d *Direct) closeSession() {
	if d.session != nil {
		CloseInTime(d.session.Close)
	}
	d.session = nil
	d.writer.report.forgetTransaction()
}

// Close closes the sink.
func (d *Direct) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closeSession()
	CloseInTime(d.sink.Close)
}
