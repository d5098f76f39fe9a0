package liverules

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/liverules/history"
	"github.com/sluice/sluice/internal/rules"
)

// rulesLoader carries out what a history.Replica decides. One goroutine runs it, and others hand it their work.
type rulesLoader struct {
	document
	env      rules.Env
	observer bool
	tables   tableWaits
	work     chan func(context.Context)
	oneRun   sync.Mutex

	book      logbook
	replica   history.Replica
	startedAt time.Time
	cacheAt   time.Time // when the cache was last tried
	readAt    time.Time // when the history was last read

	last     checked // the source's latest snapshot
	answered bool    // the source has sent something, or has ended

	running  history.Version // what is in force; while the gate is shut for want of rules, what is known to have none
	compiled *rules.Ruleset  // of running; nil while the gate is shut
	forCache []byte          // the rules of running as JSON, once they have been needed
	next     *candidate      // the replica's current version, until it is in force
	reported heldReport
}

// checked is a snapshot with the verdict on each of its rows.
type checked struct {
	digest    string
	rows      []rules.Row
	compiled  *rules.Ruleset // nil if a row has a fault
	malformed error
	since     time.Time // when it first came
	applied   bool      // the replica has had its say on the latest delivery
}

func (l *rulesLoader) installInline() error {
	data, err := asUTF8(l.Inline)
	if err != nil {
		return err
	}
	set, err := rules.Compile(data, l.env)
	if err != nil {
		return err
	}
	l.update(func(s *Status) { s.Final = true })
	l.install(history.Version{Set: history.Set{Rules: set.Rules()}}, set)
	l.confirm()
	return nil
}

// run follows the source and the history until ctx ends. The source is nil if it has ended before.
func (l *rulesLoader) run(ctx context.Context, source Source, opened time.Time, openJournal func() history.Journal) {
	l.oneRun.Lock() // The run before a Close may not have ended yet.
	defer l.oneRun.Unlock()
	l.startedAt, l.book = time.Now(), logbook{Log: history.Log{Brief: true}, log: l.log}
	if openJournal != nil {
		l.book.journal = openJournal()
		defer l.book.journal.Close()
	}
	l.follow(ctx)
	l.recallTableSizes()
	deliveries, handled, pumped := make(chan delivery), make(chan struct{}, 1), make(chan struct{})
	defer func() { <-pumped }()
	go func() {
		defer close(pumped)
		if source != nil {
			l.pump(ctx, source, opened, func(d delivery) { handOver(ctx, d, deliveries, handled) })
		}
	}()
	for unhandled := false; ctx.Err() == nil; {
		l.step(ctx)
		// While a change waits for its tables, the next snapshot waits too. It would otherwise become part of that change.
		if unhandled && !l.tables.waitsForOwn {
			unhandled = false
			handled <- struct{}{}
		}
		select {
		case d := <-deliveries:
			unhandled = true
			l.receive(ctx, d)
		case work := <-l.work:
			work(ctx)
		case <-time.After(l.pause()):
		case <-ctx.Done():
		}
	}
}

func handOver(ctx context.Context, d delivery, deliveries chan<- delivery, handled <-chan struct{}) {
	select {
	case deliveries <- d:
	case <-ctx.Done():
		return
	}
	select {
	case <-handled:
	case <-ctx.Done():
	}
}

func (l *rulesLoader) pause() time.Duration {
	if l.tables.waitsForOwn || l.next != nil && l.next.err == nil || !l.answered && time.Since(l.startedAt) <= SilentFor {
		return lookEvery
	}
	return followEvery - time.Since(l.readAt)
}

// follow reads the history, and says whether it could.
func (l *rulesLoader) follow(ctx context.Context) bool {
	ok := l.book.read(ctx)
	l.readAt = time.Now()
	if ok {
		l.replica.Follow(l.book.Head(), time.Now())
		l.last.applied = l.last.applied && !l.replica.IsPending()
	}
	return ok
}

func (l *rulesLoader) receive(ctx context.Context, d delivery) {
	l.answered = true
	if errors.Is(d.err, io.EOF) {
		l.replica.SourceEnded()
		l.last.applied = false
		l.sourceEnded()
		return
	}
	switch digest := digestOf(d.data); {
	case d.err != nil || digest != l.last.digest:
		l.last = l.check(d, digest)
		if l.last.malformed != nil {
			l.refuse(l.last.malformed)
		}
	case l.last.malformed != nil:
		l.throttle.Once(l.last.malformed.Error()) // It is not logged again, however long it lasts.
	case l.isWhollyInForce(): // Most polls end here, and compare no rows.
		l.confirmRules(ctx)
		return
	}
	if l.last.malformed != nil {
		return
	}
	if l.last.compiled == nil {
		l.restore(ctx) // Which rows are a change depends on what was in force.
	}
	l.last.applied = false
	l.replica.Receive(history.Snapshot{Rows: l.last.rows, ReadAfter: d.readAfter, Arrived: time.Now(), Polled: l.currentPoll() != nil})
}

// isWhollyInForce says whether the rules that run are those of the source's latest snapshot.
func (l *rulesLoader) isWhollyInForce() bool {
	return l.last.applied && l.replica.IsConfirmed() && l.next == nil && l.compiled != nil && len(l.running.Held) == 0
}

func (l *rulesLoader) check(d delivery, digest string) checked {
	c := checked{since: time.Now(), malformed: d.err}
	if d.err == nil {
		c.digest = digest
		if d.data, c.malformed = asUTF8(d.data); c.malformed == nil {
			c.rows, c.compiled, c.malformed = rules.Check(d.data, l.env)
		}
	}
	return c
}

// step does all that is due.
func (l *rulesLoader) step(ctx context.Context) {
	if time.Since(l.readAt) >= followEvery {
		l.follow(ctx)
		l.logTableSizes(ctx)
	}
	confirmed := l.applySnapshot(ctx)
	if !l.mayRun(ctx) {
		return
	}
	before := l.running.ID
	l.putInForce()
	switch {
	case confirmed && l.next == nil:
		l.confirmRules(ctx)
	case l.running.ID != before && l.running.Number > 0: // A later start must not find older rules in the cache.
		l.saveRules(ctx, l.running.At)
	}
}

// applySnapshot has the replica act on the latest snapshot, and says whether its current version now follows from that.
func (l *rulesLoader) applySnapshot(ctx context.Context) bool {
	l.tables.waitsForOwn = false
	if l.last.applied && !l.isUnsettled() {
		return false
	}
	stale := l.tables.staleForOwn(l.replica.TablesNeeded(), l.last.since, len(l.replica.Current.Rules) > 0, l.startedAt)
	if l.tables.waitsForOwn {
		return false
	}
	for {
		switch step := l.replica.Next(time.Now(), stale, rand.Text()); {
		case step.PollAgain:
			l.currentPoll().PollNow()
		case step.Propose != nil && l.propose(ctx, *step.Propose):
			continue // A rival may have won.
		}
		fresh := !l.last.applied && l.replica.IsConfirmed()
		l.last.applied = l.last.applied || fresh
		return fresh && l.last.malformed == nil
	}
}

// isUnsettled says whether a snapshot that has been applied could have another effect now.
func (l *rulesLoader) isUnsettled() bool {
	return len(l.replica.Current.Held) > 0 && len(l.tables.asked) > 0 ||
		l.replica.IsUnlogged() && !l.observer && l.book.journal != nil && l.book.failure == nil
}

// propose says whether the version, or a rival, is now the head of the history. If not, the replica has taken it unlogged,
// unless it cannot run here.
func (l *rulesLoader) propose(ctx context.Context, v history.Version) bool {
	if !l.replica.HasVersion() && len(v.Held) > 0 { // A job that has no rules yet has nothing to remember.
		l.replica.RunUnlogged(v)
		return false
	}
	if l.prepare(v).err != nil { // It keeps a rule in force that this replica's config cannot compile.
		return false
	}
	before := l.book.Head().ID
	if l.observer || len(v.Rules) == 0 && before == "" || !l.book.propose(ctx, v) || l.book.Head().ID == before {
		l.replica.RunUnlogged(v)
		return false
	}
	l.readAt = time.Now()
	l.replica.Follow(l.book.Head(), time.Now())
	return true
}

// mayRun says whether the replica's current version is to be in force. At a start, what the job remembers may be
// outdated, so it waits for the source until that has failed, or stayed silent.
func (l *rulesLoader) mayRun(ctx context.Context) bool {
	status := l.currentStatus()
	givenUp := l.last.malformed != nil || status.Final || l.isFailing() || time.Since(l.startedAt) >= SilentFor
	if givenUp && l.compiled == nil {
		l.restore(ctx)
	}
	return l.replica.HasVersion() && (givenUp || l.last.applied || !status.Since.IsZero())
}

// restore takes the cached rules where the history has none, or at a start has only older ones.
func (l *rulesLoader) restore(ctx context.Context) {
	if l.Cache == nil || !l.cacheAt.IsZero() && time.Since(l.cacheAt) < SilentFor {
		return
	}
	if l.replica.Remembers() {
		if l.hasInstalled() || l.replica.IsConfirmed() {
			return
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Second) // A cache that is down must not hold up a start on the history.
		defer cancel()
	}
	l.cacheAt = time.Now()
	set, savedAt, err := l.loadCachedRules(ctx)
	if err == nil {
		l.replica.Restore(set, savedAt)
		l.last.applied = false
	} else if ctx.Err() == nil && !l.replica.Remembers() {
		l.warn("Cannot take %s from the cache: %v", l.name, err)
	}
}

func (l *rulesLoader) loadCachedRules(ctx context.Context) (set history.Set, savedAt time.Time, err error) {
	head, data, err := l.loadCached(ctx)
	if err != nil {
		return set, savedAt, err
	}
	if data, err = asUTF8(data); err != nil {
		return set, savedAt, err
	}
	rows, _, err := rules.Check(data, l.env)
	if set = (history.Set{}).Next(rows); err == nil && len(set.Held) > 0 {
		err = set.Faults()
	}
	set.Held = head.Held
	return set, head.SavedAt, err
}

// confirmRules notes that what is in force follows from the source's latest snapshot.
func (l *rulesLoader) confirmRules(ctx context.Context) {
	if len(l.running.Held) > 0 || l.compiled == nil {
		l.update(func(s *Status) { s.Confirmed, s.Cached = time.Now(), false })
		l.showHeld()
	} else {
		l.confirm()
	}
	l.saveRules(ctx, time.Time{})
}

// saveRules caches what is in force. The time is when the source last had it, and zero for now.
func (l *rulesLoader) saveRules(ctx context.Context, at time.Time) {
	if l.Cache == nil || !l.replica.Remembers() || l.observer {
		return
	}
	if l.forCache == nil {
		l.forCache, _ = json.Marshal(append([]rules.Rule{}, l.running.Rules...)) // Rules hold only texts, numbers and flags.
	}
	l.save(ctx, header{Digest: digestOf(l.forCache), SavedAt: at, Held: l.running.Held}, l.forCache)
}
