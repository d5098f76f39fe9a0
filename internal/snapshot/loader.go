package snapshot

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/telemetry"
)

// Loader keeps the last good snapshot of a source in force. Set the fields, then call Run, or Fix for fixed content.
type Loader struct {
	Name   string // "rules" or "table users": its name in logs and metrics
	Source Source
	Cache  Cache // may be nil
	// Install compiles a snapshot and, only if all of it is good, puts it in force. Calls never overlap.
	Install func(data []byte, version string) (rows int, err error)
	Log     telemetry.Logger
	Meter   *telemetry.Meter

	installing sync.Mutex // orders the source against the cache, and guards the two fields below
	refused    string     // the version behind status.Refusal, which is not compiled again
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
	return l.install(data, Version(data), time.Now(), false)
}

// Run loads snapshots until the source ends or ctx is done.
func (l *Loader) Run(ctx context.Context) {
	var fallback sync.WaitGroup
	defer fallback.Wait()
	if l.Cache != nil {
		fallback.Go(func() { l.fallBack(ctx) })
	}
	for {
		data, err := l.Source.Next(ctx)
		switch {
		case ctx.Err() != nil:
			return
		case errors.Is(err, io.EOF):
			l.update(func(s *Status) { s.Final = true })
			return
		}
		l.receive(ctx, data, err)
	}
}

func (l *Loader) receive(ctx context.Context, data []byte, unreadable error) {
	l.installing.Lock()
	defer l.installing.Unlock()
	if unreadable != nil {
		l.refuse("", unreadable)
		return
	}
	version, status := Version(data), l.Status()
	switch version {
	case status.Version:
		l.update(func(s *Status) { s.Confirmed, s.Cached, s.Refusal = time.Now(), false, nil })
		if status.Refusal != nil || status.Cached {
			l.Log.Infof("The source of %s sends version %s again, which is in force", l.Name, version)
		}
	case l.refused:
		l.logged.Allow(status.Refusal.Error()) // still the same refusal, however long it lasts
		return
	default:
		if err := l.install(data, version, time.Now(), false); err != nil {
			l.refuse(version, err)
			return
		}
	}
	l.refused = ""
	l.save(ctx, data, version)
}

func (l *Loader) install(data []byte, version string, confirmed time.Time, cached bool) error {
	if err := CheckWhole(data); err != nil {
		return err
	}
	rows, err := l.Install(data, version)
	if err != nil {
		return err
	}
	l.update(func(s *Status) {
		s.Version, s.Rows, s.Since, s.Confirmed, s.Cached = version, rows, time.Now(), confirmed, cached
		if !cached {
			s.Refusal = nil
		}
	})
	l.Log.Infof("Loaded %s: version %s, rows: %d", l.Name, version, rows)
	l.Meter.Observe(loads, 1, l.Name)
	l.Report()
	return nil
}

func (l *Loader) refuse(version string, cause error) {
	l.refused = version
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
