package funcs

import (
	"strings"
	"time"

	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/jsonscan"
)

var usualLayouts = []layout{
	{text: time.RFC3339}, {text: time.DateTime}, {text: "2006-01-02T15:04:05"}, {text: time.DateOnly}, {text: time.TimeOnly},
	{text: time.RFC822}, {text: time.RFC850}, {text: time.RFC1123}, {text: time.RFC1123Z},
}

func checkDate(constants []*Value) error {
	if len(constants) > 1 && constants[1] != nil && layoutOf(constants[1]).yearless {
		return errYearless()
	}
	return checkZone(constants)
}

func errYearless() error {
	return fault.New(fault.Argument, "the layout has no year, so the time would be in the year 0").
		Hinted(`put one before the text, as in string(timestamp.Year()) + " " + text, and "2006 " before the layout`)
}

func date(c *Context, args []*Value) (*Value, error) {
	text, layouts, zone := c.read(args[0]), usualLayouts, time.UTC
	if len(args) > 1 {
		layouts = []layout{*layoutOf(args[1])}
	}
	if len(args) > 2 {
		zone = args[2].Zone()
	}
	for _, l := range layouts {
		c.Spend(8)
		if l.yearless {
			return nil, errYearless()
		}
		if t, err := time.ParseInLocation(l.text, text, zone); err == nil {
			if t, err = resolveZone(t, l.text, text, zone); err == nil {
				err = l.checkOffset(t)
			}
			if err != nil {
				return nil, err
			}
			return c.Time(t)
		}
	}
	if len(args) > 1 {
		return nil, fault.New(fault.Argument, "the text is not a time in this layout")
	}
	err := fault.New(fault.Argument, "the text is not a time in a usual layout")
	if jsonscan.IsNumber(text) {
		return nil, err.Hinted(`for a count since 1970, write fromUnix(n, "ms"); else give a layout, such as "20060102"`)
	}
	return nil, err.Hinted(`give its layout, as in date(text, "2006-01-02 15:04:05Z07:00")`)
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
