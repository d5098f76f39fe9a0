package poll

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/sluice/sluice/internal/poll/dberr"
	"github.com/sluice/sluice/internal/telemetry"
)

const (
	firstRetry = 250 * time.Millisecond
	lastRetry  = 5 * time.Second
)

// Run polls until ctx ends or Retry gives up. Polls never overlap: after a slow poll, only one follows at once.
func (p *Poller) Run(ctx context.Context, deliver Deliver) error {
	age := age{meter: p.Meter}
	var reporter sync.WaitGroup
	age.reset()
	p.Meter.Observe(metricFailures, 0)
	p.Meter.Observe(metricMissed, 0)
	ctx, cancel := context.WithCancel(ctx)
	reporter.Go(func() { age.report(ctx) })
	defer reporter.Wait()
	defer cancel()

	var slow telemetry.Throttle
	for due := p.firstDue(); p.awaitTurn(ctx, due); age.reset() {
		err := p.Retry(ctx, "the poll", func() error {
			start := time.Now()
			due = p.Schedule.after(start)
			p.began.Store(&start)
			took, err := p.Once(ctx, deliver)
			p.failing.Store(err != nil)
			if err == nil && start.Add(took).After(due) && slow.Once("") {
				p.Log.Warnf("A poll took %v, longer than the interval, so the next follows at once. If that lasts, raise interval or give the query an index.", took.Round(time.Millisecond))
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// awaitTurn says whether a poll is to begin, and false once ctx has ended.
func (p *Poller) awaitTurn(ctx context.Context, due time.Time) bool {
	select {
	case <-time.After(time.Until(due)):
	case <-p.hurried():
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// firstDue gives the time of the first poll. With a cron line it waits for the schedule, or each restart would send
// the same rows again. A snapshot does not wait, because records may need its rules.
func (p *Poller) firstDue() time.Time {
	if p.notBefore.IsZero() {
		p.notBefore = time.Now().Add(p.InitialDelay)
	}
	if p.Schedule.line != nil && !p.Snapshot && !p.Eager {
		return p.Schedule.after(p.notBefore)
	}
	return p.notBefore
}

// Once polls one time, and gives the time that it took without its pauses.
func (p *Poller) Once(ctx context.Context, deliver Deliver) (time.Duration, error) {
	watched, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	out := newRows(p, func(rows batch) error { return deliver(ctx, rows) })
	go func() {
		if out.watchdog.stalls(watched, p.Timeout) {
			cancel(errStalled)
		}
	}()

	err := p.Source.Poll(watched, out)
	if err != nil && errors.Is(context.Cause(watched), errStalled) {
		err = fmt.Errorf("it made no progress for %v and was cut off; if the query needs longer, raise timeout", p.Timeout)
	}
	if err == nil || !p.Snapshot { // Rows read before a failure are delivered, but a partial snapshot is not.
		err = cmp.Or(err, out.finish())
	}
	err = cmp.Or(err, out.awaitDelivery())
	took := time.Since(out.started) - out.paused
	if err == nil {
		p.started.Store(true)
		p.Meter.Observe(metricDuration, int64(took))
	}
	return took, err
}

var errStalled = errors.New("no progress")

// Retry calls attempt until it succeeds, and logs the failures. It gives up when ctx ends, or on an Unsafe fault
// before the first good poll. After that poll it retries an Unsafe fault too, since a failover can cause a brief one.
func (p *Poller) Retry(ctx context.Context, what string, attempt func() error) error {
	pause := backoff.ExponentialBackOff{InitialInterval: firstRetry, MaxInterval: lastRetry, Multiplier: 2, RandomizationFactor: 0.2}
	var throttle telemetry.Throttle
	for failures := 0; ; failures++ {
		err := attempt()
		fault, _ := errors.AsType[*dberr.Fault](err)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err == nil:
			if failures > 0 {
				p.Log.Infof("Recovered: %s succeeded at attempt %d.", what, failures+1)
			}
			return nil
		case fault != nil && fault.Unsafe && !p.started.Load():
			return err
		}
		p.Meter.Observe(metricFailures, 1)
		if throttle.Remind(err.Error()) {
			p.Log.Errorf("Waiting to try again, since %s failed: %v", what, err)
		}
		if err := Sleep(ctx, pause.NextBackOff()); err != nil {
			return err
		}
	}
}
