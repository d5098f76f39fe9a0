// Package poll is the loop that the poll inputs share: when to poll, when to give a poll up, and how rows become
// batches. What a poll reads is up to a Source.
package poll

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/telemetry"
)

// Source is a store that can be polled. It connects when it needs to, and serves one call at a time.
type Source interface {
	// Poll adds each row to out, and returns soon after ctx ends.
	Poll(ctx context.Context, out *Rows) error
	// Check finds what would make a poll fail, without reading every row.
	Check(ctx context.Context) error
	Close()
}

// Deliver takes a batch of rows, which is never empty. It may block. A failure fails the poll.
type Deliver func(ctx context.Context, rows []*record.Entry) error

// Poller polls a source on a schedule.
type Poller struct {
	Source       Source
	Schedule     Schedule
	InitialDelay time.Duration
	Timeout      time.Duration // the longest that a poll may go without progress
	Snapshot     bool          // each poll is one row: the array of all of them
	Eager        bool          // the first poll does not wait for a cron line, since it sends nothing twice
	Log          telemetry.Logger
	Meter        *telemetry.Meter

	notBefore time.Time   // the end of the initial delay, which a second Run does not begin anew
	started   atomic.Bool // a poll has succeeded
}

// Sleep waits for d, or fails when ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
