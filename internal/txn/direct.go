package txn

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/telemetry"
)

// Direct writes the results of inputs that have no coordinator, a transaction for each call.
type Direct struct {
	mu     sync.Mutex
	writer *writer
}

// NewDirect connects at its first write.
func NewDirect(output *Output, log telemetry.Logger, meter *telemetry.Meter) *Direct {
	w := newWriter(newReport(log, meter), output)
	w.member, w.bridging, w.isSource = Member{Instance: rand.Text()}, true, func(string) bool { return false }
	return &Direct{writer: w}
}

// Write commits, for every source, all its results or its dead letter. With an error, it commits all or nothing.
func (d *Direct) Write(ctx context.Context, results []Result) error {
	var sources []*record.Entry
	seen := map[*record.Entry]bool{}
	for i := range results {
		if source := results[i].Source; !seen[source] {
			sources, seen[source] = append(sources, source), true
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for {
		err := d.write(ctx, sources, append([]Result(nil), results...))
		if _, refused := errors.AsType[*Refused](err); !refused { // else the next pass knows which records fail
			return err
		}
	}
}

func (d *Direct) write(ctx context.Context, sources []*record.Entry, results []Result) error {
	p, err := d.writer.plan(ctx, sources, results)
	if err == nil && (p.stop != nil || len(p.results) == 0) {
		return p.stop
	}
	if err == nil {
		err = d.writer.produce(ctx, p, func() {})
	}
	if err == nil {
		err = d.writer.commit(ctx, nil)
	}
	if err != nil {
		d.writer.reset()
	}
	return err
}

// Close gives up the producer.
func (d *Direct) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.writer.reset()
}
