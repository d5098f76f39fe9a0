package history

import (
	"slices"
	"time"

	"github.com/sluice/sluice/internal/rules"
	"github.com/sluice/sluice/internal/rules/fault"
)

const (
	// doubtFor is how long a snapshot of doubtful age waits for a later one, if its source cannot be asked again.
	doubtFor = 10 * time.Second
	// clockSkew is more than the clocks of two replicas differ by, with the time that one takes to log a version.
	clockSkew = 2 * time.Second
)

// Snapshot is the rows that a replica's source has sent.
type Snapshot struct {
	Rows      []rules.Row
	ReadAfter time.Time // the source read them no earlier
	Arrived   time.Time
	Polled    bool // the source can be asked for another
}

// Replica decides which version one replica should run, and when it should log a new one.
//
// Replicas read the source at different moments. So a snapshot that disagrees with a version from another replica may be
// the older of the two, and to apply it would bring old rules back. It is applied only if it was read after this replica
// learned of that version, or after a snapshot that agreed with it.
type Replica struct {
	Current  Version   // to run; its Number is 0 unless it is the log's head
	known    bool      // there is a Current
	cachedAt time.Time // when the set was saved that Current builds on; zero unless that came from a cache

	head         Version
	proposed     string // the id of the last proposal
	unloggedFrom int64  // for the next proposal

	last       *Snapshot
	doubtSince time.Time // when a version came that disagreed with last; zero once a later snapshot has come
	spent      bool      // last has had its effect, so it may not undo what another replica has logged since
}

// Step is what a replica has to do. With nothing set, Current is right.
type Step struct {
	Propose   *Version // log it, and then call Follow; or call RunUnlogged
	PollAgain bool
}

// HasVersion says whether there is a Current.
func (r *Replica) HasVersion() bool { return r.known }

// Remembers says whether Current is more than a first snapshot with a broken row, of which nothing has come into force.
func (r *Replica) Remembers() bool {
	return r.known && (len(r.Current.Rules) > 0 || len(r.Current.Held) == 0 || r.Current.Number > 0)
}

// IsOwn says whether this replica has made Current of a snapshot of its own.
func (r *Replica) IsOwn() bool { return r.Current.ID == r.proposed }

// IsUnlogged says whether the log lacks Current, or something about it.
func (r *Replica) IsUnlogged() bool { return r.known && r.Current.Number == 0 || r.unloggedFrom > 0 }

// IsConfirmed says whether Current follows from the last snapshot.
func (r *Replica) IsConfirmed() bool { return r.last != nil && r.doubtSince.IsZero() && r.spent }

// IsPending says whether the last snapshot has yet to be applied, or replaced.
func (r *Replica) IsPending() bool { return r.last != nil && !r.spent }

// InDoubt says whether a pending snapshot may be older than Current.
func (r *Replica) InDoubt() bool { return r.IsPending() && !r.doubtSince.IsZero() }

// Follow takes the log's head, whenever the log has been read.
func (r *Replica) Follow(head Version, now time.Time) {
	if head.ID == r.head.ID {
		return
	}
	r.head = head
	own := head.ID == r.proposed
	if own && head.UnloggedFrom == r.unloggedFrom {
		r.unloggedFrom = 0
	}
	// Until now Current may have built on nothing, or on a cache that is older than the log.
	isFirst := !r.Remembers() || !r.cachedAt.IsZero() && r.cachedAt.Before(head.At)
	isBehind := !isFirst && r.Current.Number == 0 && !own && head.At.Before(r.Current.At) && !head.Equal(r.Current.Set)
	if head.Number == 0 || isBehind {
		r.Current.Number = 0 // The log has been deleted, or lacks what this replica runs.
		return
	}
	r.Current, r.known, r.cachedAt = head, true, time.Time{}
	switch {
	case own || r.last != nil && head.Next(r.last.Rows).Equal(head.Set):
		r.doubtSince, r.spent = time.Time{}, true
	case isFirst:
		// The last snapshot is to be applied to the log. Only a version from the last moment can be newer than it.
		r.doubtSince, r.spent = now.Add(min(0, clockSkew-now.Sub(head.At))), false
		if r.last != nil {
			r.Receive(*r.last)
		}
	default:
		r.doubtSince = now
	}
}

// Restore takes a set from a cache, unless the replica Remembers one that is no older. The cache has the newer one
// where a change came into force that could not be logged.
func (r *Replica) Restore(set Set, savedAt time.Time) {
	if !r.Remembers() || savedAt.Sub(r.Current.At) > clockSkew && !set.Equal(r.Current.Set) {
		r.Current, r.known, r.cachedAt, r.spent = Version{Stamp{At: savedAt}, set}, true, savedAt, false
	}
}

// Receive takes the source's next snapshot.
func (r *Replica) Receive(s Snapshot) {
	r.last, r.spent = &s, false
	if !s.ReadAfter.Before(r.doubtSince) || r.Current.Next(s.Rows).Equal(r.Current.Set) {
		r.doubtSince = time.Time{}
	}
}

// SourceEnded says that no snapshot will follow the last, so there is no use in doubting it.
func (r *Replica) SourceEnded() {
	if r.InDoubt() {
		r.doubtSince = time.Time{}
	}
}

// TablesNeeded names the tables that the new and changed rules of the last snapshot read.
func (r *Replica) TablesNeeded() (tables []string) {
	if r.last == nil || !r.doubtSince.IsZero() {
		return nil
	}
	for _, i := range r.changedReaders() {
		tables = append(tables, r.last.Rows[i].Tables...)
	}
	slices.Sort(tables)
	return slices.Compact(tables)
}

// changedReaders gives the indexes of the sound rows that read a table and are not in force.
func (r *Replica) changedReaders() (indexes []int) {
	for i, row := range r.last.Rows {
		if len(row.Tables) == 0 || len(row.Faults) > 0 {
			continue
		}
		if !r.Current.Has(row.Rule) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// Next gives the next step. A new or changed rule that reads one of the stale tables counts as broken. The id must be new.
func (r *Replica) Next(now time.Time, stale []string, id string) Step {
	if r.InDoubt() && r.last.Polled {
		r.spent = true
		return Step{PollAgain: true}
	}
	if r.InDoubt() && now.Sub(r.last.Arrived) >= doubtFor {
		r.doubtSince = time.Time{}
	}
	if r.last == nil || !r.doubtSince.IsZero() {
		return Step{}
	}
	next := r.Current.Next(r.rowsWith(stale))
	if r.Current.Number > 0 && r.unloggedFrom == 0 && !next.isNewsAfter(r.Current.Set) {
		r.spent = true
		return Step{}
	}
	v := Version{Stamp{Number: r.head.Number + 1, ID: id, At: now.UTC(), LastStart: r.head.LastStart, UnloggedFrom: r.unloggedFrom}, next}
	if next.StartsRule(r.head.Set) {
		v.LastStart = v.Number
	}
	if r.known && r.Current.Number == 0 && next.Equal(r.Current.Set) {
		v.At = r.Current.At // Logged late, it must not seem newer than what another replica has run since.
	}
	r.proposed = id
	return Step{Propose: &v}
}

func (r *Replica) rowsWith(stale []string) []rules.Row {
	if len(stale) == 0 {
		return r.last.Rows
	}
	rows := slices.Clone(r.last.Rows)
	for _, i := range r.changedReaders() {
		if at := slices.IndexFunc(rows[i].Tables, func(table string) bool { return slices.Contains(stale, table) }); at >= 0 {
			err := fault.New(fault.Rule, "it waits for table %q to be polled again, which may have changed with it", rows[i].Tables[at])
			err.Rule, rows[i].Faults = rows[i].ID, rules.Errors{err}
		}
	}
	return rows
}

// RunUnlogged puts a proposal in force that cannot be logged. Next proposes it again.
func (r *Replica) RunUnlogged(v Version) {
	if !r.known || !v.Equal(r.Current.Set) {
		r.Current, r.known = v, true
		r.Current.Number = 0
	}
	r.spent = true
}

// Reads says that the replica begins to read partitions under Current, so that the history never claims to know where a
// rule began that ran unlogged.
func (r *Replica) Reads() {
	if r.Current.Number == 0 && r.unloggedFrom == 0 && r.Current.StartsRule(r.head.Set) {
		r.unloggedFrom = r.head.Number + 1
	}
}
