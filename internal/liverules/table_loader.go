package liverules

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/internal/rules"
)

// large is the size from which a snapshot is worth garbage collections of its own. Left to the runtime, the memory that
// a load discards would stay with the process for minutes.
const large = 16 << 20

// tableLoader keeps the last good snapshot of one table in force.
type tableLoader struct {
	document
	table     string
	readAfter atomic.Pointer[time.Time] // of the last snapshot from the source that is in force

	sizeAtStart  sizeAtStart
	sizedVersion string // the latest whose size the loader of the rules has looked at

	installing sync.Mutex // keeps the source, the cache and the end of a hold from installing at once, and guards the rest
	inForce    string     // the digest of the snapshot in force
	refused    string     // the digest of the snapshot that status.Refusal is about; neither is compiled again
	shrunk     *shrunk
}

// snapshot is a table that has been indexed, with the text that it was made of.
type snapshot struct {
	*rules.Table
	data   []byte
	digest string
}

// shrunk is a snapshot that is held, since the table may be in the middle of a reload.
type shrunk struct {
	snapshot
	until time.Time
	timer *time.Timer
}

func (l *tableLoader) installInline() error {
	s, err := l.index(l.Inline, digestOf(l.Inline))
	if err == nil {
		l.update(func(s *Status) { s.Final = true })
		l.install(s)
		l.confirm()
	}
	return err
}

// run loads snapshots until ctx or the source ends.
func (l *tableLoader) run(ctx context.Context, source Source) {
	var fallback sync.WaitGroup
	defer fallback.Wait()
	if l.Cache != nil {
		fallback.Go(func() { l.fallBack(ctx) })
	}
	l.pump(ctx, source, time.Now(), func(d delivery) {
		l.installing.Lock()
		defer l.installing.Unlock()
		switch {
		case errors.Is(d.err, io.EOF):
			l.sourceEnded()
		case d.err != nil:
			l.refuseTable("", d.err)
		case l.receive(ctx, d.data):
			l.readAfter.Store(&d.readAfter)
		}
	})
}

// receive says whether the snapshot is in force afterwards.
func (l *tableLoader) receive(ctx context.Context, data []byte) bool {
	s := snapshot{data: data, digest: digestOf(data)}
	switch {
	case s.digest == l.inForce:
	case s.digest == l.refused:
		l.throttle.Once(l.currentStatus().Refusal.Error()) // It is not logged again, however long it lasts.
		return false
	case l.shrunk != nil && s.digest == l.shrunk.digest:
		if time.Now().Before(l.shrunk.until) {
			return false
		}
		l.installShrunk()
	default:
		if len(data) >= large {
			debug.FreeOSMemory()                                  // Frees what the source used to build it, before the index needs more.
			defer time.AfterFunc(time.Second, debug.FreeOSMemory) // Frees the old table, once no batch uses it.
		}
		var err error
		if s, err = l.index(data, s.digest); err != nil {
			l.refuseTable(s.digest, err)
			return false
		}
		if l.hasShrunk(ctx, s) {
			l.hold(ctx, s)
			return false
		}
		l.install(s)
	}
	l.accept(ctx, s)
	return true
}

func (l *tableLoader) index(data []byte, digest string) (s snapshot, err error) {
	s = snapshot{data: data, digest: digest}
	if data, err = asUTF8(data); err == nil {
		s.Table, err = l.loadTable(data)
	}
	return s, err
}

func (l *tableLoader) install(s snapshot) {
	l.swap(func(state *State) { state.Tables[l.table] = s.Table })
	l.inForce = s.digest
	l.loaded(s.digest[:versionDigits], s.Len())
}

// accept notes that the source's latest snapshot is in force.
func (l *tableLoader) accept(ctx context.Context, s snapshot) {
	l.endHold()
	l.refused = ""
	l.confirm()
	l.save(ctx, header{Digest: s.digest, Rows: l.currentStatus().Rows}, s.data)
}

func (l *tableLoader) refuseTable(digest string, cause error) {
	l.refused = digest
	if l.shrunk != nil { // The table has changed, so the wait is to begin again. It has not regained its size either.
		l.shrunk.timer.Stop()
		l.shrunk.snapshot = snapshot{}
		l.update(func(s *Status) { s.Held = 0 })
	}
	l.refuse(cause)
}

// hasShrunk says whether a snapshot must be held. At a start, the cached one is the measure, and is put in force for
// the time of the hold. Without that, the history's size is the measure, and the gate stays shut.
func (l *tableLoader) hasShrunk(ctx context.Context, s snapshot) bool {
	if l.ShrinkWait == 0 {
		return false
	}
	if l.inForce == "" && l.Cache != nil {
		_ = l.restore(ctx, func(cachedRows int) bool { return 2*s.Len() < cachedRows }) // The cache may well be empty.
	}
	rows := l.lastSize(ctx)
	return 2*s.Len() < rows || l.shrunk != nil && s.Len() < rows
}

func (l *tableLoader) lastSize(ctx context.Context) int {
	if l.inForce == "" {
		return l.sizeAtStart.await(ctx)
	}
	return l.currentStatus().Rows
}

func (l *tableLoader) hold(ctx context.Context, s snapshot) {
	rows := l.lastSize(ctx)
	cause := fmt.Errorf("it has shrunk from %d rows to %d, and is held until it has regained its size or stayed unchanged for %s", rows, s.Len(), l.ShrinkWait)
	if l.shrunk == nil {
		l.log.Warnf("Holding a snapshot of %s, which may be in the middle of a reload: %v", l.name, cause)
	}
	l.endHold()
	held := &shrunk{snapshot: s, until: time.Now().Add(l.ShrinkWait)}
	held.timer = time.AfterFunc(l.ShrinkWait, func() { l.waited(ctx, held) })
	l.shrunk, l.refused = held, ""
	l.update(func(s *Status) { s.Refusal, s.RefusedAt, s.Held = cause, time.Now(), 1 })
	l.report()
}

// waited ends a hold. A poll must first show that the table is unchanged, while any other source would have said so
// if it were not.
func (l *tableLoader) waited(ctx context.Context, held *shrunk) {
	l.installing.Lock()
	defer l.installing.Unlock()
	switch poll := l.currentPoll(); {
	case l.shrunk != held || held.Table == nil || ctx.Err() != nil:
	case poll != nil:
		poll.PollNow()
	default:
		l.installShrunk()
		l.accept(ctx, held.snapshot)
	}
}

func (l *tableLoader) installShrunk() {
	l.log.Warnf("Taking the shrunken %s, which has stayed at %d rows for %s. To refuse one so small, set min_rows", l.name, l.shrunk.Len(), l.ShrinkWait)
	l.install(l.shrunk.snapshot)
}

func (l *tableLoader) endHold() {
	if l.shrunk != nil {
		l.shrunk.timer.Stop()
		l.shrunk = nil
	}
}

// isPolledSince says whether the table in force was read after that time, or is none that Sluice polls.
func (l *tableLoader) isPolledSince(at time.Time) bool {
	readAfter := l.readAfter.Load()
	return l.currentPoll() == nil || readAfter != nil && !readAfter.Before(at)
}

// fallBack tries the cache once the source has failed or stayed silent, until some snapshot is in force. Another replica
// may fill the cache meanwhile.
func (l *tableLoader) fallBack(ctx context.Context) {
	started, tried := time.Now(), time.Time{}
	for tick := time.Tick(lookEvery); l.currentStatus().Version == ""; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		hasFailed := l.isFailing() || l.currentStatus().Refusal != nil || time.Since(started) >= SilentFor
		if !hasFailed || time.Since(tried) < SilentFor {
			continue
		}
		tried = time.Now()
		l.installing.Lock()
		if l.inForce == "" { // The source may have come first after all.
			if err := l.restore(ctx, func(int) bool { return true }); err != nil && ctx.Err() == nil {
				l.warn("Cannot take %s from the cache: %v", l.name, err)
			}
		}
		l.installing.Unlock()
	}
}

// restore puts the cached table in force, if one of its size is wanted.
func (l *tableLoader) restore(ctx context.Context, wanted func(rows int) bool) error {
	head, data, err := l.loadCached(ctx)
	if err != nil || head.Rows > 0 && !wanted(head.Rows) {
		return err
	}
	s, err := l.index(data, head.Digest)
	if err != nil || !wanted(s.Len()) {
		return err
	}
	l.install(s)
	l.runsOnRemembered("the cached one, saved", head.SavedAt)
	return nil
}
