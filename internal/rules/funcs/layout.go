package funcs

import (
	"regexp"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/value"
)

// Go copies whatever it does not know in a layout, and reads any digit as a field, so a wrong layout gives wrong
// text and no error. These checks refuse one first.

var layoutParam = remembered("layout", func(layout string) (*Value, error) {
	const reference = "a layout shows how to write 2006-01-02 15:04:05.000 -07:00"
	if strftimeCode.MatchString(layout) {
		return nil, fault.New(fault.Argument, "this is a strftime layout, not a Go one").Hinted("write %q", fromStrftime.Replace(layout))
	}
	if spelled, java := fromJava(layout); java {
		return nil, fault.New(fault.Argument, "this is a Java layout, not a Go one").Hinted("write %q", spelled)
	}
	for _, digits := range layoutDigits.FindAllString(layout, -1) {
		if !knownDigits.MatchString(digits) {
			return nil, fault.New(fault.Argument, "the layout has digits that are no part of Go's reference time").Hinted(reference)
		}
	}
	if strings.Contains(layout, "2006-01-01") {
		return nil, fault.New(fault.Argument, "the layout has the month twice").Hinted(reference)
	}
	if time.Date(1987, 11, 28, 9, 38, 49, 123456789, time.UTC).Format(layout) == layout {
		return nil, fault.New(fault.Argument, "the layout has no part of a time").Hinted(reference)
	}
	return value.NewOpaque(layout), nil
})

func layoutOf(arg *Value) string { return arg.Payload().(string) }

var (
	layoutDigits = regexp.MustCompile(`[.,]?\d+`)
	knownDigits  = regexp.MustCompile(`^([.,](0+|9+)|[.,]?([1-5]|(2006|002|15|0[0-7])+))$`)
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

// fromJava gives the Go spelling, and whether some word of the layout is made of Java's fields, one of them long.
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
