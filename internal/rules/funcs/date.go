package funcs

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/jsonscan"
)

func checkDate(constants []*Value) error {
	if len(constants) > 1 && constants[1] != nil && layoutOf(constants[1]).partial {
		return errPartialDate()
	}
	return checkZone(constants)
}

func errPartialDate() error {
	return fault.New(fault.Argument, "the layout has no year, and only a part of a date").Hinted("it needs both a month and a day")
}

// errNoMatch says that a text is not in a layout. The caller words it.
var errNoMatch = errors.New("no match")

func date(c *Context, args []*Value) (*Value, error) {
	text, zone := c.read(args[0]), time.UTC
	if len(args) == 1 {
		return c.usualDate(text)
	}
	if len(args) > 2 {
		zone = args[2].Zone()
	}
	t, err := c.parseTime(text, layoutOf(args[1]), zone)
	if errors.Is(err, errNoMatch) {
		return nil, fault.New(fault.Argument, "the text is not a time in this layout")
	}
	return t, err
}

func (c *Context) usualDate(text string) (*Value, error) {
	const respellSteps = 100
	for i := range isoLayouts {
		if t, err := c.parseTime(text, &isoLayouts[i], time.UTC); !errors.Is(err, errNoMatch) {
			return t, err
		}
	}
	c.Spend(respellSteps)
	if respelled, l, ok := respell(text); ok {
		if t, err := c.parseTime(respelled, l, time.UTC); !errors.Is(err, errNoMatch) {
			return t, err
		}
	}
	err := fault.New(fault.Argument, "the text is not a time in a usual layout")
	if jsonscan.IsNumber(text) {
		return nil, err.Hinted(`for a count since 1970, write fromUnix(n, "ms"); else give a layout, such as "20060102"`)
	}
	return nil, err.Hinted(`give its layout, as in date(text, "2006-01-02 15:04:05Z07:00")`)
}

var colonBeforeFraction = regexp.MustCompile(`(\d\d:\d\d|\d{6}):(\d{3})`)

func (c *Context) parseTime(text string, l *layout, zone *time.Location) (*Value, error) {
	c.Spend(8)
	if l.partial {
		return nil, errPartialDate()
	}
	if l.colonAt > 0 {
		c.Spend(len(text))
		text = colonBeforeFraction.ReplaceAllString(text, "$1.$2")
	}
	layout := l.text
	if l.yearless {
		var err error
		layout = "2006 " + layout
		if text, err = c.withNearestYear(text, layout, zone); err != nil {
			return nil, err
		}
	}
	t, err := time.ParseInLocation(layout, text, zone)
	if err != nil {
		return nil, errNoMatch
	}
	if t, err = resolveZone(t, layout, text, zone); err == nil {
		err = l.checkOffset(t)
	}
	if err != nil {
		return nil, err
	}
	return c.Time(t)
}

// withNearestYear puts the year before a text that brings it nearest to the record's time. The record's own year
// would be wrong for a line of 31 December that arrives on 1 January.
func (c *Context) withNearestYear(text, layout string, zone *time.Location) (nearest string, _ error) {
	if c.Compiling {
		return "", ErrNeedsRecord
	}
	if !c.HasRecordTime() {
		return "", fault.New(fault.Argument, "the time has no year, and the record has no timestamp to take one from").
			Hinted("set @kafka_timestamp_ms before the rules, or put a year before the text and the layout")
	}
	least := time.Duration(math.MaxInt64)
	for offset := -1; offset <= 1; offset++ {
		c.Spend(8 + len(text)/64)
		dated := strconv.Itoa(c.RecordTime.UTC().Year()+offset) + " " + text
		t, err := time.ParseInLocation(layout, dated, zone)
		if distance := t.Sub(c.RecordTime).Abs(); err == nil && distance < least {
			nearest, least = dated, distance
		}
	}
	if nearest == "" {
		return "", errNoMatch
	}
	return nearest, nil
}

// resolveZone corrects three guesses of time.ParseInLocation. It reads an unknown zone abbreviation as UTC, it moves a
// time that daylight saving skips, and for a time that occurs twice it may give either.
func resolveZone(t time.Time, layout, text string, zone *time.Location) (time.Time, error) {
	name, offset := t.Zone()
	switch {
	case strings.Contains(layout, "07"): // a numeric offset
		return t, nil
	case strings.Contains(layout, "MST") && t.Location() != zone && name != "UTC" && name != "GMT":
		return t, fault.New(fault.Argument, "the time has a zone abbreviation that is not known").Hinted("give the zone that uses it as the third argument")
	case strings.Contains(layout, "MST") || zone == time.UTC:
		return t, nil
	}
	start, end := t.ZoneBounds()
	if wall, _ := time.Parse(layout, text); wall.Unix() != t.Unix()+int64(offset) {
		if strings.Contains(layout, "15") || strings.Contains(layout, "3") {
			return t, fault.New(fault.Argument, "the zone's clocks skip this time")
		}
		if t.Day() != wall.Day() { // a bare date means whenever that day starts
			return end, nil
		}
		return t, nil
	}
	_, earlierOffset := start.Add(-time.Second).Zone()
	if first := t.Add(time.Duration(offset-earlierOffset) * time.Second); !start.IsZero() && first.Before(start) {
		return first, nil
	}
	return t, nil
}
