package snapshot

import (
	"cmp"
	"context"
	"errors"
	"io"
	"runtime/debug"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/telemetry"
)

// large is the size from which a snapshot is worth collections of its own. Left to the runtime, what a load
// discards would stay with the process for minutes.
const large = 16 << 20

// Loader keeps the last good snapshot of a source in force. Set the fields, then call Run, or Fix for fixed content.
type Loader struct {
	Name   string // "rules" or "table users": its name in logs and metrics
	Source Source
	Cache  Cache // may be nil
	// Install compiles a snapshot and, only if all of it is good, puts it in force. Calls never overlap.
	// It may give the snapshot a version of its own, in hex; otherwise a hash of the bytes serves.
	Install func(data []byte) (version string, rows int, err error)
	Log     telemetry.Logger
	Meter   *telemetry.Meter

	installing sync.Mutex // orders the source against the cache, and guards the three fields below
	inForce    string     // the digest of the snapshot in force
	refused    string     // the digest of the one behind status.Refusal; neither is compiled again
	saved      saved

	logged telemetry.Quiet

	mu     sync.Mutex // never held for long, so that a compile does not hold up whoever asks for the status
	status Status
}

// Status may be called at any time.
func (l *Loader) Status() Status {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.status
}

func (l *Loader) update(change func(*Status)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change(&l.status)
}

// Fix puts data in force for good, in place of Run.
func (l *Loader) Fix(data []byte) error {
	l.update(func(s *Status) { s.Final = true })
	return l.install(data, digestOf(data), time.Now(), false)
}

// Run loads snapshots until ctx is done or the source ends, in which case it calls ended.
func (l *Loader) Run(ctx context.Context, ended func()) {
	var fallback sync.WaitGroup
	defer fallback.Wait()
	if l.Cache != nil {
		fallback.Go(func() { l.fallBack(ctx) })
	}
	for {
		data, err := l.Source.Next(ctx)
		switch {
		case err != nil && ctx.Err() != nil: // a snapshot in hand needs one more Next, or its source cannot close
			return
		case errors.Is(err, io.EOF):
			l.update(func(s *Status) { s.Final = true })
			ended()
			return
		}
		if len(data) < large {
			l.receive(ctx, data, err)
			continue
		}
		debug.FreeOSMemory() // what the source used to build it, before Install needs as much again
		l.receive(ctx, data, err)
		time.AfterFunc(time.Second, debug.FreeOSMemory) // the text, which the source keeps until Next, and the old table
	}
}

func (l *Loader) receive(ctx context.Context, data []byte, unreadable error) {
	l.installing.Lock()
	defer l.installing.Unlock()
	if unreadable != nil {
		l.refuse("", unreadable)
		return
	}
	digest, status := digestOf(data), l.Status()
	switch digest {
	case l.inForce:
		l.update(func(s *Status) { s.Confirmed, s.Cached, s.Refusal = time.Now(), false, nil })
		if status.Refusal != nil || status.Cached {
			l.Log.Infof("The source of %s sends version %s again, which is in force", l.Name, status.Version)
		}
	case l.refused:
		l.logged.Allow(status.Refusal.Error()) // still the same refusal, however long it lasts
		return
	default:
		if err := l.install(data, digest, time.Now(), false); err != nil {
			l.refuse(digest, err)
			return
		}
	}
	l.refused = ""
	l.save(ctx, data, digest)
}

func (l *Loader) install(data []byte, digest string, confirmed time.Time, cached bool) error {
	data, err := Text(data)
	if err != nil {
		return err
	}
	version, rows, err := l.Install(data)
	if err != nil {
		return err
	}
	l.inForce, version = digest, cmp.Or(version, digest[:versionDigits])
	before := l.Status()
	l.update(func(s *Status) {
		if version != s.Version {
			s.Version, s.Rows, s.Since = version, rows, time.Now()
		}
		s.Confirmed, s.Cached = confirmed, cached
		if !cached {
			s.Refusal = nil
		}
	})
	if version != before.Version || before.Refusal != nil || before.Cached {
		l.Log.Infof("Loaded %s: version %s, rows: %d", l.Name, version, rows)
		l.Meter.Observe(loads, 1, l.Name)
	}
	l.Report()
	return nil
}

func (l *Loader) refuse(digest string, cause error) {
	l.refused = digest
	l.update(func(s *Status) { s.Refusal, s.RefusedAt = cause, time.Now() })
	l.Meter.Observe(refusals, 1, l.Name)
	l.Report()
	if !l.logged.Allow(cause.Error()) {
		return
	}
	if kept := l.Status().Version; kept != "" {
		l.Log.Errorf("Refused a snapshot of %s, so version %s stays in force: %v", l.Name, kept, cause)
	} else {
		l.Log.Errorf("Refused a snapshot of %s, so records wait for a good one: %v", l.Name, cause)
	}
}
