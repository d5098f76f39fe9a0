package liverules

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/telemetry"
)

const (
	// SilentFor is how long a source has to answer at a start, before what the job remembers is used.
	SilentFor = 10 * time.Second
	// lookEvery is how often a loader that waits for something looks whether that has come, or has failed.
	lookEvery = 50 * time.Millisecond
)

// document is what the loaders of the rules and of a table have in common.
type document struct {
	Document
	name  string // "rules" or "table users", in logs and metrics
	swap  func(change func(*State))
	log   telemetry.Logger
	meter *telemetry.Meter

	saved    saved
	throttle telemetry.Throttle

	mu     sync.Mutex // never held for long, so that a compile does not hold up whoever asks for the status
	status Status
	poll   Poll // nil unless the source is one of Sluice's polls
}

// delivery is one answer of a source.
type delivery struct {
	data      []byte
	err       error     // io.EOF ends the source, and any other refuses one snapshot
	readAfter time.Time // the source read it no earlier
}

func (d *document) currentStatus() Status {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.status.Name = d.name
	return d.status
}

func (d *document) update(change func(*Status)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	change(&d.status)
}

func (d *document) open() (Source, error) {
	source, err := d.Open()
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.poll = pollOf(source)
	return source, nil
}

func (d *document) currentPoll() Poll {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.poll
}

func (d *document) isFailing() bool {
	poll := d.currentPoll()
	return poll != nil && poll.Failing()
}

// pump passes on what the source sends, until ctx or the source ends. It asks for the next snapshot, and so acks the
// last, only once that has been handled.
func (d *document) pump(ctx context.Context, source Source, opened time.Time, handle func(delivery)) {
	poll := d.currentPoll()
	for readAfter := opened; ; {
		data, err := source.Next(ctx)
		if err != nil && ctx.Err() != nil { // A snapshot that came just before the stop still needs the next call, which acks it.
			return
		}
		arrived := time.Now()
		if poll != nil {
			readAfter = poll.Began()
		}
		handle(delivery{data, err, readAfter})
		if errors.Is(err, io.EOF) {
			return
		}
		readAfter = arrived
	}
}

func (d *document) sourceEnded() {
	d.update(func(s *Status) { s.Final = true })
	d.swap(func(*State) {}) // No batch should go on waiting for a source that has ended.
}

// loaded notes that a snapshot is in force.
func (d *document) loaded(version string, rows int) {
	d.update(func(s *Status) { s.Version, s.Rows, s.Since = version, rows, time.Now() })
	d.log.Infof("Loaded %s: version %s, rows: %d", d.name, version, rows)
	d.meter.Observe(loads, 1, d.name)
}

// confirm notes that the source has just sent what is in force.
func (d *document) confirm() {
	before := d.currentStatus()
	d.update(func(s *Status) { s.Confirmed, s.Cached, s.Refusal, s.Held = time.Now(), false, nil, 0 })
	if (before.Refusal != nil || before.Cached) && before.Version != "" && time.Since(before.Since) > lookEvery {
		d.log.Infof("The source of %s sends version %s again, which is in force", d.name, before.Version)
	}
	d.report()
}

func (d *document) refuse(cause error) {
	d.update(func(s *Status) { s.Refusal, s.RefusedAt = cause, time.Now() })
	d.meter.Observe(refusals, 1, d.name)
	d.report()
	if !d.throttle.Once(cause.Error()) {
		return
	}
	if kept := d.currentStatus().Version; kept != "" {
		d.log.Errorf("Refused a snapshot of %s, so version %s stays in force: %v", d.name, kept, cause)
	} else {
		d.log.Errorf("Refused a snapshot of %s, so records wait for a good one: %v", d.name, cause)
	}
}

func (d *document) warn(format string, args ...any) {
	if line := fmt.Sprintf(format, args...); d.throttle.Once(line) {
		d.log.Warnf("%s", line)
	}
}
