package sqlsource

import (
	"slices"
	"time"
)

const (
	// The offset of every time zone is a multiple of zoneStep between these two.
	westmost, eastmost = -12 * time.Hour, 14 * time.Hour
	zoneStep           = 15 * time.Minute
	// stampSlack is how far a stamp may be from the time when its row appears, and still show its zone.
	stampSlack = time.Minute

	// A row that is dated an hour ahead looks just like one from the next zone to the east. So a move to the east takes
	// this many polls in a row. Where writes have shown another zone before, it also takes this long.
	pollsToMoveEast = 3
	timeToMoveEast  = 10 * time.Minute
)

// zone is the offset from UTC of a column whose times do not tell it. An offset that is too far east lets the cursor
// pass rows that are still to be written, and one that is too far west only delays rows. So it is slow to move east.
type zone struct {
	offset   time.Duration
	shown    bool          // Writes have shown the offset.
	presumed time.Duration // This holds until they do.
	rival    rivalZone
}

// rivalZone is an offset further east, which the latest polls with new rows have all shown.
type rivalZone struct {
	offset time.Duration
	polls  int
	since  time.Time
}

func (z zone) String() string {
	return time.Time{}.In(time.FixedZone("", int(z.offset.Seconds()))).Format("UTC-07:00")
}

// presume sets the offset to go by until writes show one. A column that has that offset follows it into summer time.
func (z *zone) presume(offset time.Duration) {
	if offset != z.presumed && z.offset == z.presumed {
		z.offset, z.shown = offset, false
	}
	z.presumed = offset
}

// reach makes sure that a stamp which the cursor has passed does not count as future.
func (z *zone) reach(passed, now time.Time) {
	if !z.shown {
		z.offset = max(z.offset, min(leastOffset(passed, now), eastmost))
	}
}

// learn takes the stamps, in ascending order, of the rows that have appeared between two times.
func (z *zone) learn(stamps []time.Time, from, now time.Time) {
	fitsOffset := func(at time.Time) bool { return fits(at, z.offset, from, now) }
	if z.shown && slices.ContainsFunc(stamps, fitsOffset) {
		z.rival = rivalZone{}
		return
	}
	offset, found := offsetOf(stamps, from, now)
	switch {
	case !found:
	case offset < z.offset: // If this contradicts earlier writes, a row may be backdated, and the way back stays short.
		z.offset, z.shown, z.rival = offset, !z.shown, rivalZone{}
	case offset == z.offset || z.believesEastern(offset, now):
		z.offset, z.shown, z.rival = offset, true, rivalZone{}
	}
}

// believesEastern counts a poll whose new rows all lie further east, and says whether that is now proof enough.
func (z *zone) believesEastern(offset time.Duration, now time.Time) bool {
	if z.rival.polls == 0 || z.rival.offset != offset {
		z.rival = rivalZone{offset: offset, since: now}
	}
	z.rival.polls++
	if z.shown {
		return z.rival.polls >= pollsToMoveEast && now.Sub(z.rival.since) >= timeToMoveEast
	}
	isUsual := offset == 0 || offset == z.presumed || offset == offsetIn(time.Local, now)
	return isUsual || z.rival.polls >= pollsToMoveEast
}

// offsetOf gives the offset in which the first of the stamps were taken between two times. If those are far apart, one
// stamp fits several offsets, and the stamps after it narrow the choice.
func offsetOf(stamps []time.Time, from, now time.Time) (offset time.Duration, found bool) {
	var first time.Time
	for _, at := range stamps {
		least := max(leastOffset(at, now), westmost)
		if least > eastmost || !fits(at, least, from, now) {
			continue
		}
		if !found {
			first, found = at, true
		}
		if fits(first, least, from, now) {
			offset = least
		}
	}
	return offset, found
}

// fits says whether a clock with that offset has shown the stamp between two times.
func fits(at time.Time, offset time.Duration, from, now time.Time) bool {
	return !at.Before(from.Add(offset-stampSlack)) && !at.After(now.Add(offset+stampSlack))
}

// leastOffset gives the offset furthest west in which a stamp is not in the future.
func leastOffset(at, now time.Time) time.Duration {
	ahead := at.Sub(now.Add(stampSlack))
	offset := ahead.Truncate(zoneStep)
	if offset < ahead {
		offset += zoneStep
	}
	return offset
}

func offsetIn(location *time.Location, now time.Time) time.Duration {
	_, seconds := now.In(location).Zone()
	return time.Duration(seconds) * time.Second
}
