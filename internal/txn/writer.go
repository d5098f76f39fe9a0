package txn

import (
	"context"
	"errors"
	"time"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/telemetry"
)

// writer turns staged results into a session's writes and commits. It outlives the sessions, and remembers what
// they have rejected.
type writer struct {
	job        string
	rejections rejections
	report     *report
}

func newWriter(job string, log telemetry.Logger, meter *telemetry.Meter) *writer {
	return &writer{job: job, rejections: newRejections(byPlace), report: newReport(log, meter)}
}

func (w *writer) plan(ctx context.Context, session Session, read Chunk, results []Result) (plan, error) {
	now := time.Now()
	return makePlan(read, results, func(results []Result) error {
		w.rejections.failKnown(results, now)
		return session.Check(ctx, results)
	}, w.job, now)
}

// write calls done once the plan's results are held no more.
func (w *writer) write(ctx context.Context, session Session, p plan, done func()) error {
	if len(p.results) == 0 {
		done()
		return nil
	}
	w.report.failed(p.failures)
	return session.Write(ctx, p.results, done)
}

func (w *writer) commit(ctx context.Context, session Session, positions record.Positions) error {
	err := session.Commit(ctx, positions)
	if rejected, ok := errors.AsType[RejectedResults](err); ok {
		w.rejections.remember(rejected, time.Now())
	}
	if _, apart := errors.AsType[OnlyResultsCommitted](err); apart {
		w.report.lettersCommitted()
	}
	if err == nil {
		w.report.committed()
	}
	return err
}
