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

// Run polls until ctx ends or Retry gives up. Polls never overlap, and times that pass during a poll add up to one more at most.
func (p *Poller) Run(ctx context.Context, deliver Deliver) error {
	age := age{meter: p.Meter}
	var reporter sync.WaitGroup
	age.reset()
	p.Meter.Observe(metricFailures, 0)
	ctx, cancel := context.WithCancel(ctx)
	reporter.Go(func() { age.report(ctx) })
	defer reporter.Wait()
	defer cancel()

	var slow telemetry.Throttle
	for due := p.firstDue(); Sleep(ctx, time.Until(due)) == nil; age.reset() {
		err := p.Retry(ctx, "the poll", func() error {
			start := time.Now()
			due = p.Schedule.after(start)
			took, err := p.Once(ctx, deliver)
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

// firstDue lets rows wait for their cron line, or each restart would send them again. A snapshot is wanted at once:
// records may be waiting for it.
func (p *Poller) firstDue() time.Time {
	if p.notBefore.IsZero() {
		p.notBefore = time.Now().Add(p.InitialDelay)
	}
	if p.Schedule.line != nil && !p.Snapshot && !p.Eager {
		return p.Schedule.after(p.notBefore)
	}
	return p.notBefore
}

// Once polls one time, and says how long the source worked.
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
	if err == nil || !p.Snapshot { // the rows before a failure are good, but they are no snapshot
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

// Retry calls attempt until it succeeds, and logs why it does not. It fails when ctx ends, and when the very start
// meets a Fault that is Unsafe. Later on such a fault may pass, as in a failover, and is waited out like any other.
func (p *Poller) Retry(ctx context.Context, what string, attempt func() error) error {
	pause := backoff.ExponentialBackOff{InitialInterval: firstRetry, MaxInterval: lastRetry, Multiplier: 2, RandomizationFactor: 0.2}
	var throttle telemetry.Throttle
	for failures := 0; ; failures++ {
		err := attempt()
		switch fault, _ := errors.AsType[*dberr.Fault](err); {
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
