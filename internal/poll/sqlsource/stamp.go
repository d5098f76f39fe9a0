package sqlsource

import (
	"encoding/json"
	"regexp"
	"strconv"
	"time"

	"github.com/sluice/sluice/internal/sql"
)

// stamp is a cursor value that is written as a time. A time column gives one, and so may a text column.
type stamp struct {
	at     time.Time // The value is read as UTC, whatever its zone.
	layout string
	coarse bool           // It has no seconds.
	offset *time.Duration // It is nil unless the value names its zone.
}

var (
	stampForm     = regexp.MustCompile(`^"(\d{4}-\d\d-\d\d)(?:([ T])(\d\d:\d\d)(?:(:\d\d)(?:\.\d+)?)?(Z|[+-][\d:]+)?)?"$`)
	beyondAllForm = regexp.MustCompile(`^"(infinity|\d{5,}-[\d :.-]+)"$`)
)

func readStamp(kind sql.Kind, value json.RawMessage) (_ stamp, ok bool) {
	if kind.HasNoZone() && beyondAllForm.Match(value) {
		beyondAll := stamp{at: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC), layout: time.DateTime}
		if kind.IsDate() {
			beyondAll.layout, beyondAll.coarse = time.DateOnly, true
		}
		return beyondAll, true
	}
	parts := stampForm.FindStringSubmatch(string(value))
	if parts == nil {
		return stamp{}, false
	}
	text := parts[1] + parts[2] + parts[3] + parts[4]
	layout := (time.DateOnly + parts[2] + time.TimeOnly)[:len(text)]
	at, err := time.Parse(layout, text)
	return stamp{at: at, layout: layout, coarse: parts[4] == "", offset: readOffset(parts[5])}, err == nil
}

func readOffset(text string) *time.Duration {
	for _, layout := range []string{"Z07:00", "Z0700", "Z07"} {
		if at, err := time.Parse(layout, text); err == nil {
			return new(offsetIn(at.Location(), at))
		}
	}
	return nil
}

// next gives the first time after at that a stamp of this form can tell from it.
func (s stamp) next(at time.Time) time.Time {
	step := time.Second
	if s.layout == time.DateOnly {
		step = 24 * time.Hour
	} else if s.coarse {
		step = time.Minute
	}
	return at.Truncate(step).Add(step)
}

// spell writes a time as the stamp is written, so that the two also compare as text.
func (s stamp) spell(at time.Time) json.RawMessage {
	return json.RawMessage(strconv.Quote(at.UTC().Format(s.layout)))
}

// mayBeTime is false for a whole number below the Unix time of 2001. Any other value may come from a clock.
func mayBeTime(value json.RawMessage) bool {
	n, err := strconv.ParseInt(string(value), 10, 64)
	return err != nil || n >= 1e9
}
