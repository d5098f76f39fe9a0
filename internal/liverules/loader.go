package liverules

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

// large is the size from which a snapshot is worth garbage collections of its own. Left to the runtime, the memory that
// a load discards would stay with the process for minutes.
const large = 16 << 20

// loader keeps the last good snapshot of one document in force.
type loader struct {
	namedDocument
	swap  func(change func(*State))
	log   telemetry.Logger
	meter *telemetry.Meter

	installing sync.Mutex // keeps the source and the cache from installing at once, and guards the next three fields
	inForce    string     // the digest of the snapshot in force
	refused    string     // the digest of the snapshot that status.Refusal is about; neither is compiled again
	saved      saved

	throttle telemetry.Throttle

	mu     sync.Mutex // never held for long, so that a compile does not hold up whoever asks for the status
	status Status
}

func (l *loader) currentStatus() Status {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.status.Name = l.name
	return l.status
}

func (l *loader) update(change func(*Status)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change(&l.status)
}

func (l *loader) installInline() error {
	l.update(func(s *Status) { s.Final = true })
	return l.install(l.Inline, digestOf(l.Inline), time.Now(), false)
}

// run loads snapshots until ctx or the source ends.
func (l *loader) run(ctx context.Context, source Source) {
	var fallback sync.WaitGroup
	defer fallback.Wait()
	if l.Cache != nil {
		fallback.Go(func() { l.fallBack(ctx) })
	}
	for {
		data, err := source.Next(ctx)
		switch {
		case err != nil && ctx.Err() != nil: // A snapshot that came just before the stop still needs the next call, which acks it.
			return
		case errors.Is(err, io.EOF):
			l.update(func(s *Status) { s.Final = true })
			l.swap(func(*State) {}) // No batch should go on waiting for a source that has ended.
			return
		}
		l.receive(ctx, data, err)
	}
}

func (l *loader) receive(ctx context.Context, data []byte, unreadable error) {
	l.installing.Lock()
	defer l.installing.Unlock()
	if unreadable != nil {
		l.refuse("", unreadable)
		return
	}
	digest, status := digestOf(data), l.currentStatus()
	switch digest {
	case l.inForce:
		l.update(func(s *Status) { s.Confirmed, s.Cached, s.Refusal = time.Now(), false, nil })
		if status.Refusal != nil || status.Cached {
			l.log.Infof("The source of %s sends version %s again, which is in force", l.name, status.Version)
		}
	case l.refused:
		l.throttle.Once(status.Refusal.Error()) // It is not logged again, however long it lasts.
		return
	default:
		if len(data) >= large {
			debug.FreeOSMemory()                                  // Frees what the source used to build it, before the index needs more.
			defer time.AfterFunc(time.Second, debug.FreeOSMemory) // Frees the old table, once no batch uses it.
		}
		if err := l.install(data, digest, time.Now(), false); err != nil {
			l.refuse(digest, err)
			return
		}
	}
	l.refused = ""
	l.save(ctx, data, digest)
}

func (l *loader) install(data []byte, digest string, confirmed time.Time, cached bool) error {
	data, err := asUTF8(data)
	if err != nil {
		return err
	}
	good, err := l.compile(data)
	if err != nil {
		return err
	}
	version, rows, before := cmp.Or(good.version, digest[:versionDigits]), good.rows, l.currentStatus()
	if version != before.Version { // The same rules in another order are no change.
		l.swap(good.putInto)
	}
	l.inForce = digest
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
		l.log.Infof("Loaded %s: version %s, rows: %d", l.name, version, rows)
		l.meter.Observe(loads, 1, l.name)
	}
	l.report()
	return nil
}

func (l *loader) refuse(digest string, cause error) {
	l.refused = digest
	l.update(func(s *Status) { s.Refusal, s.RefusedAt = cause, time.Now() })
	l.meter.Observe(refusals, 1, l.name)
	l.report()
	if !l.throttle.Once(cause.Error()) {
		return
	}
	if kept := l.currentStatus().Version; kept != "" {
		l.log.Errorf("Refused a snapshot of %s, so version %s stays in force: %v", l.name, kept, cause)
	} else {
		l.log.Errorf("Refused a snapshot of %s, so records wait for a good one: %v", l.name, cause)
	}
}
