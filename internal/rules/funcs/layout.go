package funcs

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/value"
)

// Go copies whatever it does not know in a layout, and reads any digit as a field, so a wrong layout gives wrong
// text and no error. The checks in this file refuse such a layout.

type layout struct {
	text     string
	saysUTC  bool // it has a literal Z, UTC or GMT, which Go writes whatever the zone is
	yearless bool // it has a month and a day but no year, so Go would parse a time in the year 0
	partial  bool // it has no year, and only one of a month and a day
	colonAt  int  // if not 0, the point at this offset of text stands for a colon, which Go does not take before a fraction
}

const referenceHint = "a layout shows how to write 2006-01-02 15:04:05.000 -07:00"

var layoutParam = func() Param {
	p := cachedParam("layout", parseLayout)
	prepare := p.Prepare
	p.Prepare = func(c *Context, arg *Value) (*Value, error) {
		prepared, err := prepare(c, arg)
		if err != nil && !c.Compiling && fault.From(err).Kind == fault.Argument {
			err = fault.From(err).Hinted(referenceHint) // replaces the hint, which could quote a layout from the record
		}
		return prepared, err
	}
	return p
}()

func parseLayout(text string) (*Value, error) {
	if strftimeCode.MatchString(text) {
		return nil, errForeignLayout("strftime", fromStrftime.Replace(text))
	}
	if spelled, java := fromJava(text); java {
		return nil, errForeignLayout("Java", spelled)
	}
	if flaw := flawOf(text); flaw != "" {
		err := fault.New(fault.Argument, "the layout has %s", flaw).Hinted(referenceHint)
		if _, notZone := parseZone(text); notZone == nil || text == "" {
			err.Hint = ZoneNeedsLayout
		}
		return nil, err
	}
	l := &layout{text: withPoint(text)}
	if at := strings.Index(text, colonFraction); at >= 0 {
		l.colonAt = at + len("05")
	}
	if !distinguishes(l.text, otherYear) && distinguishes(l.text, sampleTime.AddDate(0, -1, -1)) {
		back, _ := time.Parse("2006 "+l.text, sampleTime.Format("2006 "+l.text))
		l.yearless = back.YearDay() == sampleTime.YearDay()
		l.partial = !l.yearless
	}
	l.saysUTC = plainUTC.MatchString(text) && !strings.Contains(text, "07") // if the layout also has an offset, the offset decides
	return value.NewOpaque(l), nil
}

const colonFraction = "05:000"

func withPoint(text string) string { return strings.Replace(text, colonFraction, "05.000", 1) }

// appendTime appends t as the layout writes it.
func (l *layout) appendTime(dst []byte, t time.Time) []byte {
	if l.colonAt == 0 {
		return t.AppendFormat(dst, l.text)
	}
	dst = t.AppendFormat(dst, l.text[:l.colonAt])
	point := len(dst)
	dst = t.AppendFormat(dst, l.text[l.colonAt:])
	dst[point] = ':'
	return dst
}

// ZoneNeedsLayout is the hint for a zone that was given without a layout.
const ZoneNeedsLayout = `a zone comes after a layout: "2006-01-02 15:04:05", "Asia/Shanghai"`

func errForeignLayout(language, spelled string) error {
	err := fault.New(fault.Argument, "this is a %s layout, not a Go one", language)
	switch {
	case strings.Contains(spelled, "05000"):
		return err.Hinted("Go needs a point before a fraction: write %q, and take the point out with replace()", strings.Replace(spelled, "05000", "05.000", 1))
	case flawOf(spelled) != "":
		return err.Hinted(referenceHint)
	case strings.HasSuffix(spelled, "Z"):
		spelled += "07:00" // Z07:00 writes Z in UTC, and the real offset in other zones
	}
	return err.Hinted("write %q", spelled)
}

var (
	sampleTime = time.Date(1987, 11, 28, 9, 38, 49, 123456789, time.UTC)
	otherYear  = sampleTime.AddDate(11, 0, 0) // on the same day of the week
)

// distinguishes says whether a layout writes other and sampleTime differently.
func distinguishes(text string, other time.Time) bool {
	return other.Format(text) != sampleTime.Format(text)
}

func flawOf(text string) string {
	text = withPoint(text)
	switch {
	case slices.ContainsFunc(layoutDigits.FindAllString(text, -1), func(digits string) bool { return !knownDigits.MatchString(digits) }):
		return "digits that are no part of Go's reference time"
	case strings.Contains(text, "05000"):
		return "a fraction with no point before it"
	case strings.Contains(text, "2006-01-01"):
		return "the month twice"
	case strings.Contains(text, "15:01"):
		return "the month in place of the minutes"
	case sampleTime.Format(text) == text:
		return "no part of a time"
	case distinguishes(text, otherYear) && distinguishes(text, sampleTime.Add(time.Hour)) && !distinguishes(text, sampleTime.Add(12*time.Hour)):
		return "an hour from 1 to 12, and no PM"
	}
	return ""
}

func layoutOf(arg *Value) *layout { return arg.Payload().(*layout) }

// checkOffset fails if the layout says UTC and the time is in a zone with another offset.
func (l *layout) checkOffset(t time.Time) error {
	if !l.saysUTC {
		return nil
	}
	if _, offset := t.Zone(); offset != 0 {
		return fault.New(fault.Argument, "the layout says UTC in plain letters, but the zone is another").Hinted(`write Z07:00 for the offset, or use the zone "UTC"`)
	}
	return nil
}

// checkZone is the Check of a function whose second and third arguments are a layout and a zone.
func checkZone(constants []*Value) error {
	if len(constants) < 3 || constants[1] == nil || constants[2] == nil {
		return nil
	}
	l, winter := layoutOf(constants[1]), time.Date(2025, 1, 1, 0, 0, 0, 0, constants[2].Zone())
	return cmp.Or(l.checkOffset(winter), l.checkOffset(winter.AddDate(0, 6, 0)))
}

var (
	layoutDigits = regexp.MustCompile(`[.,]?\d+`)
	knownDigits  = regexp.MustCompile(`^([.,](0+|9+)|[.,]?([1-5]|(2006|002|15|0[0-7])+))$`)
	plainUTC     = regexp.MustCompile(`(\d ?Z|UTC|GMT)\b`)
	strftimeCode = regexp.MustCompile(`%[A-Za-z]`)
	letters      = regexp.MustCompile(`[A-Za-z]+`)

	fromStrftime = strings.NewReplacer("%Y", "2006", "%y", "06", "%m", "01", "%d", "02", "%e", "_2", "%j", "002", "%H", "15", "%I", "03",
		"%M", "04", "%i", "04", "%S", "05", "%s", "05", "%f", "000000", "%p", "PM", "%z", "-0700", "%Z", "MST", "%b", "Jan", "%B", "January",
		"%a", "Mon", "%A", "Monday", "%F", "2006-01-02", "%T", "15:04:05")

	javaFields = map[string]string{
		"yyyy": "2006", "YYYY": "2006", "uuuu": "2006", "yy": "06", "YY": "06", "MMMM": "January", "MMM": "Jan", "MM": "01", "M": "1",
		"dd": "02", "DD": "02", "d": "2", "DDD": "002", "EEEE": "Monday", "EEE": "Mon", "HH": "15", "H": "15", "hh": "03", "h": "3",
		"mm": "04", "m": "4", "ss": "05", "s": "5", "SSS": "000", "SSSSSS": "000000", "SSSSSSSSS": "000000000", "a": "PM",
		"XXX": "Z07:00", "XX": "Z0700", "X": "Z07", "Z": "-0700", "z": "MST", "T": "T",
	}
)

// fromJava translates a Java layout to Go's. It counts as Java if some word consists only of Java's fields, and one of
// those has more than one letter.
func fromJava(layout string) (spelled string, java bool) {
	parts := strings.Split(layout, "'")
	for i := 0; i < len(parts); i += 2 { // the odd parts were in quotes
		parts[i] = letters.ReplaceAllStringFunc(parts[i], func(word string) string {
			fields, long := "", false
			for rest := word; rest != ""; {
				run := rest[:len(rest)-len(strings.TrimLeft(rest, rest[:1]))]
				if javaFields[run] == "" {
					return word
				}
				fields, long, rest = fields+javaFields[run], long || len(run) > 1, rest[len(run):]
			}
			java = java || long
			return fields
		})
	}
	return strings.Join(parts, ""), java
}
