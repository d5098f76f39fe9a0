package liverules

import (
	"slices"
	"time"
)

const (
	// tableWait is how long a change of rules waits for a table that it reads to be polled again. After that it is held,
	// so that other changes go on.
	tableWait = 10 * time.Second
	// startTogether is the time after a start in which the rules and the tables are all on their first poll.
	startTogether = 2 * time.Second
)

// tableWaits has tables polled again for the rules that read them: one transaction may have added a rule and its rows.
type tableWaits struct {
	loaders     map[string]*tableLoader
	asked       map[string]time.Time // the tables that have yet to answer, each with the time since which it must be read
	waitsForOwn bool                 // the source's latest snapshot waits for one of them
}

// staleSince gives those of the tables that have not been read since that time, and asks for each once.
func (w *tableWaits) staleSince(tables []string, at time.Time) []string {
	return slices.DeleteFunc(tables, func(name string) bool {
		l := w.loaders[name]
		if l.isPolledSince(at) {
			delete(w.asked, name)
			return true
		}
		if w.asked[name].Before(at) {
			w.asked[name] = at
			l.currentPoll().PollNow()
		}
		return false
	})
}

// awaitsFirstPoll says whether the table is still missing, or is the cached one.
func (w *tableWaits) awaitsFirstPoll(table string) bool {
	return w.loaders[table].readAfter.Load() == nil
}

// staleForOwn is staleSince for a snapshot that came at that time. It also decides whether they are worth a wait.
// Where no rules are in force, the gate already waits for each table's first snapshot, or takes it from the cache.
func (w *tableWaits) staleForOwn(tables []string, came time.Time, rulesInForce bool, started time.Time) []string {
	if !rulesInForce {
		tables = slices.DeleteFunc(tables, func(name string) bool {
			return came.Sub(started) < startTogether || w.awaitsFirstPoll(name)
		})
	}
	stale := w.staleSince(tables, came)
	w.waitsForOwn = time.Since(came) < tableWait && slices.ContainsFunc(stale, func(name string) bool {
		l := w.loaders[name]
		return !l.isFailing() && l.currentStatus().Refusal == nil
	})
	return stale
}
