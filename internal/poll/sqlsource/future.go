package sqlsource

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/sluice/sluice/internal/poll/cursor"
	"github.com/sluice/sluice/internal/poll/dberr"
	"github.com/sluice/sluice/internal/sql"
)

const (
	// aheadOfAnyZone is more than any local time is ahead of UTC.
	aheadOfAnyZone = 15 * time.Hour
	// aheadOfAnyClock is more than a writer's clock is ahead of ours.
	aheadOfAnyClock = 5 * time.Minute
)

// future keeps rows that are dated ahead out of the upper bound. A cursor that moved to one would skip every row
// written until then.
//
// A time without a zone is surely ahead only while it is ahead of every zone. So future remembers the span of those
// that are about to lose that proof, and holds them until their time has come in UTC.
type future struct{ first, last time.Time }

// hold notes a time that is ahead of every zone.
func (f *future) hold(at, now time.Time) {
	if at.Sub(now) > aheadOfAnyZone+24*time.Hour {
		return
	}
	if now.After(f.last) || at.Before(f.first) {
		f.first = at
	}
	if at.After(f.last) {
		f.last = at
	}
}

// latestDue gives the latest time without a zone that may be read now.
func (f *future) latestDue(now time.Time) time.Time {
	anyZone := now.Add(aheadOfAnyZone)
	switch {
	case now.After(f.last) || f.first.After(anyZone):
		return anyZone
	case f.first.After(now):
		return f.first.Add(-time.Second)
	}
	return now
}

// upperBound gives the greatest position that is visible and due, or nil if no such row is beyond after.
func (f *future) upperBound(ctx context.Context, t *table, after []any) (cursor.Position, error) {
	if t.kinds[0] == sql.KindInstant {
		return t.greatest(ctx, t.rows().after(after).where(t.blank.columns[0]+" <= "+t.blank.Now))
	}
	greatest, err := t.greatest(ctx, t.rows().after(after))
	if err != nil || greatest == nil {
		return nil, err
	}
	var due any
	if newest, ok := readStamp(t.kinds[0], greatest[0]); ok {
		due, err = f.dueStamp(ctx, t, newest)
	} else if namesATime.MatchString(t.names[0]) {
		due, err = dueUnixTime(ctx, t, greatest[0])
	}
	if err != nil || due == nil {
		return greatest, err
	}
	return t.greatest(ctx, t.rows().after(after).firstColumn("<=", due))
}

// dueStamp gives the latest value that may be read now, or nil if the newest is not beyond it.
func (f *future) dueStamp(ctx context.Context, t *table, newest stamp) (any, error) {
	now := time.Now()
	if !newest.at.After(f.latestDue(now)) {
		return nil, nil
	}
	anyZone, err := sql.BindValue(t.kinds[0], newest.spell(now.Add(aheadOfAnyZone)))
	if err != nil {
		return nil, err
	}
	next, err := t.positions(ctx, t.rows().firstColumn(">", anyZone), "", 1)
	if err != nil {
		return nil, err
	}
	if len(next) > 0 {
		if ahead, ok := readStamp(t.kinds[0], next[0][0]); ok {
			f.hold(ahead.at, now)
		}
	}
	return sql.BindValue(t.kinds[0], newest.spell(f.latestDue(now)))
}

// namesATime tells a Unix time from a counter of the same size, whose rows would wait for ever.
var namesATime = regexp.MustCompile(`[a-z]At$|(?i)(^|_)(at|ts|on|date|updated|modified|created|changed)(_?(ms|us|ns|millis))?$|time|stamp|epoch`)

// dueUnixTime is dueStamp for a whole number. Its unit is the one in which the values reach into the last twenty years,
// and then leave a gap just after now.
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
