// Package poll is the loop behind every poll input. It decides when to poll and when a poll has timed out, and
// puts the rows into batches. A Source does the reading.
package poll

import (
	"cmp"
	"context"
	"sync"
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

// Limited is a Source that can miss a change in ways that no check rules out.
type Limited interface {
	// Limits names those ways, each in a sentence or two.
	Limits(ctx context.Context) ([]string, error)
}

// Deliver takes a batch of rows, which is never empty. It may block. A failure fails the poll.
type Deliver func(ctx context.Context, rows []*record.Entry) error

// Poller polls a source on a schedule.
type Poller struct {
	Source       Source
	Schedule     Schedule
	InitialDelay time.Duration
	Timeout      time.Duration // A poll is cancelled after this long without progress.
	Snapshot     bool          // Each poll delivers one message: an array of all its rows.
	Eager        bool          // Poll at start even with a cron line. It suits a source that repeats no row.
	Log          telemetry.Logger
	Meter        *telemetry.Meter

	notBefore time.Time   // The initial delay ends then. A second Run does not wait again.
	started   atomic.Bool // It is true once a poll has succeeded.

	lastSnapshot []byte // See snapshotText.

	began   atomic.Pointer[time.Time]
	failing atomic.Bool
	hurry   chan struct{}
	setUp   sync.Once
}

// PollNow has the next poll begin as soon as the current one has ended, whatever the schedule says.
func (p *Poller) PollNow() {
	select {
	case p.hurried() <- struct{}{}:
	default:
	}
}

func (p *Poller) hurried() chan struct{} {
	p.setUp.Do(func() { p.hurry = make(chan struct{}, 1) })
	return p.hurry
}

// Began says when the latest poll began.
func (p *Poller) Began() time.Time { return *cmp.Or(p.began.Load(), &time.Time{}) }

// Failing says whether the latest poll that ended has failed.
func (p *Poller) Failing() bool { return p.failing.Load() }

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
