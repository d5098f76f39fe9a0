package sqlsource

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/sluice/sluice/internal/poll/cursor"
	"github.com/sluice/sluice/internal/poll/dberr"
	"github.com/sluice/sluice/internal/sql"
)

const (
	// aheadOfAnyZone is more than any local time is ahead of UTC.
	aheadOfAnyZone = eastmost + time.Hour
	// aheadOfAnyClock is more than a writer's clock is ahead of ours.
	aheadOfAnyClock = 5 * time.Minute
	// mostWatched limits the rows that each poll compares with those of the poll before.
	mostWatched = 1000
)

// future keeps rows that are dated ahead out of the upper bound. A cursor that moved to one would skip every row
// written until then. Where the times have no zone, it learns that from the rows that appear between two polls.
type future struct {
	location *time.Location // It is nil unless the config names the zone.
	zone     zone
	last     look
	// inDoubt says that rows wait which may not be dated ahead at all, but be in a zone that no write has shown yet.
	inDoubt bool
}

// look is what one poll has seen beyond the cursor.
type look struct {
	at          time.Time // It is zero before the first poll.
	rows        map[string]bool
	first, last time.Time // The look has missed no row with a stamp between these. A zero last is no limit.
}

// lacks says whether a row has appeared since the look.
func (l look) lacks(row string, at time.Time) bool {
	return !l.at.IsZero() && !l.rows[row] && !at.Before(l.first) && (l.last.IsZero() || at.Before(l.last))
}

// upperBound gives the greatest position that is visible and due, or nil if no such row is beyond the cursor.
func (f *future) upperBound(ctx context.Context, t *table, position cursor.Position) (cursor.Position, error) {
	after, err := t.bind(position)
	if err != nil {
		return nil, err
	}
	if t.kinds[0] == sql.KindInstant {
		return t.greatest(ctx, t.rows().after(after).where(t.blank.columns[0]+" <= "+t.blank.Now))
	}
	current := look{at: time.Now()}
	if position != nil {
		passed, _ := readStamp(t.kinds[0], position[0])
		current.first = passed.at
	}
	greatest, err := t.greatest(ctx, t.rows().after(after))
	if err != nil {
		return nil, err
	}
	if greatest == nil {
		f.last, f.inDoubt = current, false
		return nil, nil
	}
	if newest, ok := readStamp(t.kinds[0], greatest[0]); ok {
		notDue, err := f.firstNotDue(ctx, t, after, newest, current)
		if err != nil || newest.at.Before(notDue) {
			return greatest, err
		}
		limit, err := sql.BindValue(t.kinds[0], newest.spell(notDue))
		if err != nil {
			return nil, err
		}
		return t.greatest(ctx, t.rows().after(after).firstColumn("<", limit))
	}
	if !namesATime.MatchString(t.names[0]) {
		return greatest, nil
	}
	due, err := dueUnixTime(ctx, t, greatest[0])
	if err != nil || due == nil {
		return greatest, err
	}
	return t.greatest(ctx, t.rows().after(after).firstColumn("<=", due))
}

// firstNotDue gives the earliest stamp that may not be read yet.
func (f *future) firstNotDue(ctx context.Context, t *table, after []any, newest stamp, current look) (time.Time, error) {
	if newest.coarse { // Such a value does not show its zone, and is due once it has begun in any.
		return newest.next(time.Now().Add(eastmost)), nil
	}
	now, databaseOffset, err := t.session.Clock(ctx)
	if err != nil {
		return time.Time{}, err
	}
	// A database may round a stamp up to the next second.
	notDueIn := func(offset time.Duration) time.Time { return newest.next(now.Add(offset + time.Second/2)) }
	if f.location != nil {
		return notDueIn(offsetIn(f.location, now)), nil
	}
	passed := current.first
	recent, appeared, err := f.watch(ctx, t, after, newest, now, &current)
	if err != nil {
		return time.Time{}, err
	}
	if len(recent) > 0 {
		latest := recent[len(recent)-1]
		f.zone.presume(*cmp.Or(latest.offset, &databaseOffset))
		f.zone.reach(passed, now)
		f.zone.learn(appeared, now.Add(-time.Since(f.last.at)), now)
	}
	notDue := notDueIn(f.zone.offset)
	f.last = current
	f.inDoubt = !f.zone.shown && slices.ContainsFunc(recent, func(s stamp) bool { return s.offset == nil && s.at.After(notDue.Add(stampSlack)) })
	return notDue, nil
}

// watch fills a look with the rows beyond the cursor whose stamp is about now in some zone. It gives their stamps, and
// those of the rows that have appeared since the last look, both in ascending order.
func (f *future) watch(ctx context.Context, t *table, after []any, form stamp, now time.Time, current *look) (recent []stamp, appeared []time.Time, _ error) {
	first, last := now.Add(westmost-time.Hour), now.Add(aheadOfAnyZone).Truncate(time.Second)
	from, fromErr := sql.BindValue(t.kinds[0], form.spell(first))
	to, toErr := sql.BindValue(t.kinds[0], form.spell(last))
	if err := cmp.Or(fromErr, toErr); err != nil {
		return nil, nil, err
	}
	positions, err := t.positions(ctx, t.rows().after(after).firstColumn(">=", from).firstColumn("<", to), " DESC", mostWatched)
	if err != nil {
		return nil, nil, err
	}
	current.rows, current.last = map[string]bool{}, last
	for _, position := range slices.Backward(positions) {
		s, ok := readStamp(t.kinds[0], position[0])
		if !ok {
			continue
		}
		row := spell(position)
		recent, current.rows[row] = append(recent, s), true
		if f.last.lacks(row, s.at) {
			appeared = append(appeared, s.at)
		}
	}
	if len(positions) == mostWatched && len(recent) > 0 {
		current.first = recent[0].at.Add(time.Second)
	}
	return recent, appeared, nil
}

// namesATime tells a Unix time from a counter of the same size, whose rows would wait for ever.
var namesATime = regexp.MustCompile(`[a-z]At$|(?i)(^|_)(at|ts|on|date|updated|modified|created|changed)(_?(ms|us|ns|millis))?$|time|stamp|epoch`)

// dueUnixTime gives the latest whole number that may be read now, or nil if the newest is not beyond it. Its unit is the
// one in which the values reach into the last twenty years, and then leave a gap just after now.
func dueUnixTime(ctx context.Context, t *table, newest json.RawMessage) (any, error) {
	value, err := strconv.ParseInt(string(newest), 10, 64)
	if err != nil {
		return nil, nil //nolint:nilerr // Other values are no Unix time.
	}
	now := time.Now()
	for _, unit := range []time.Duration{time.Second, time.Millisecond, time.Microsecond, time.Nanosecond} {
		inUnit := func(at time.Time) int64 { return at.UnixNano() / int64(unit) }
		due, gapEnd := inUnit(now.Add(aheadOfAnyClock)), inUnit(now.Add(2*aheadOfAnyClock))
		if value <= gapEnd {
			break
		}
		below, err := t.greatest(ctx, t.rows().firstColumn("<=", gapEnd))
		if err != nil {
			return nil, err
		}
		if below == nil {
			continue
		}
		if n, err := strconv.ParseInt(string(below[0]), 10, 64); err == nil && n > inUnit(now.AddDate(-20, 0, 0)) && n <= due {
			return due, nil
		}
	}
	return nil, nil
}

// refuseFutureCursor fails if the cursor is already so far ahead that it skips each new row.
func (t *table) refuseFutureCursor(after cursor.Position) error {
	if after == nil {
		return nil
	}
	if s, ok := readStamp(t.kinds[0], after[0]); !ok || time.Until(s.at) <= aheadOfAnyZone {
		return nil
	}
	return &dberr.Fault{
		Cause:  fmt.Sprintf("the cursor's %s, %s, is in the future, so each row written until then would be skipped", t.names[0], after[0]),
		Remedy: "move it back to the last row that has arrived with `sluice cursor set`, or correct cursor.start",
	}
}

func (s *statement) firstColumn(operator string, value any) *statement {
	return s.where(s.columns[0] + " " + operator + " " + s.bind(value))
}
