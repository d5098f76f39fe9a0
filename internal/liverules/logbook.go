package liverules

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/sluice/sluice/internal/liverules/history"
	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/telemetry"
)

const (
	// journalTimeout is the longest that a change of rules, or a start, waits for a journal that does not answer.
	journalTimeout = 3 * time.Second
	followEvery    = time.Second
	refusedFor     = 30 * time.Second
)

// logbook is a replica's copy of the history, kept up to date from its journal. A job runs without a journal that fails.
type logbook struct {
	journal history.Journal // nil if the job has none
	history.Log
	log      telemetry.Logger
	throttle telemetry.Throttle

	failure  error // of the last use
	failedAt time.Time
	// unwritten are starts that could not be logged before reading began. They stay true, and go in as soon as they can.
	unwritten []history.Entry
}

// isRefused says whether there is no use in waiting for the journal.
func (b *logbook) isRefused() bool {
	return b.journal == nil || errors.Is(b.failure, history.ErrRefused)
}

// use says whether work has succeeded.
func (b *logbook) use(ctx context.Context, work func(context.Context) error) bool {
	if b.journal == nil || b.isRefused() && time.Since(b.failedAt) < refusedFor {
		return false
	}
	limited, cancel := context.WithTimeout(ctx, journalTimeout)
	defer cancel()
	b.failure, b.failedAt = work(limited), time.Now()
	if b.failure != nil && !b.isRefused() && ctx.Err() == nil && b.throttle.Once("failure") {
		b.log.Warnf("Going on without the history of the rules, until it answers: %v", b.failure)
	}
	return b.failure == nil
}

// read says whether the copy is up to date.
func (b *logbook) read(ctx context.Context) bool {
	return b.use(ctx, func(ctx context.Context) error {
		if len(b.unwritten) > 0 {
			if err := b.journal.Append(ctx, b.unwritten...); err != nil {
				return err
			}
			b.unwritten = nil
		}
		entries, startedOver, err := b.journal.Read(ctx)
		if err != nil {
			return err
		}
		if startedOver {
			b.Log = history.Log{Brief: true}
		}
		b.Add(entries...)
		for _, damage := range b.Damaged {
			b.log.Warnf("In the history of the rules, %s", damage)
		}
		b.Damaged = nil
		return nil
	})
}

// propose logs a version, and reads the log up to it. It says whether that has worked, and not whether the version has won.
func (b *logbook) propose(ctx context.Context, v history.Version) bool {
	return b.use(ctx, func(ctx context.Context) error {
		err := b.journal.Append(ctx, append(b.Expired(), v.Entry())...)
		if !errors.Is(err, history.ErrTooLarge) {
			return err
		}
		if b.throttle.Once("too large") {
			b.log.Warnf("Running without a history of the rules: %v", err)
		}
		// A replica that started on the last version that did fit would bring old rules back.
		if err := b.journal.Append(ctx, b.Erasure()...); err != nil {
			return err
		}
		b.Log = history.Log{Brief: true}
		return history.ErrRefused
	}) && b.read(ctx)
}

// append says whether an entry has been written.
func (b *logbook) append(ctx context.Context, e history.Entry) bool {
	return b.use(ctx, func(ctx context.Context) error { return b.journal.Append(ctx, e) })
}

// logStart notes that partitions run under a version from these positions on. It says whether that has been written.
func (b *logbook) logStart(ctx context.Context, number int64, at record.Positions) bool {
	b.unwritten = append(b.unwritten, history.StartEntry(number, rand.Text(), at))
	return b.read(ctx)
}
