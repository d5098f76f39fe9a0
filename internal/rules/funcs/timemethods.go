package funcs

import (
	"time"

	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/value"
)

const exampleTime = `date("2025-03-01T16:20:30.5+08:00")`

var timeMethods = []*Func{
	timePart("Year", "Gives the year, in the time's own zone like all that follow.", "2025", time.Time.Year),
	timePart("Month", "Gives the month, from 1.", "3", time.Time.Month),
	timePart("Day", "Gives the day of the month.", "1", time.Time.Day),
	timePart("YearDay", "Gives the day of the year, from 1.", "60", time.Time.YearDay),
	timePart("Weekday", "Gives the day of the week; Sunday is 0.", "6", time.Time.Weekday),
	timePart("Hour", "Gives the hour.", "16", time.Time.Hour),
	timePart("Minute", "Gives the minute.", "20", time.Time.Minute),
	timePart("Second", "Gives the second.", "30", time.Time.Second),
	timePart("Nanosecond", "Gives the nanoseconds within the second.", "500000000", time.Time.Nanosecond),
	timePart("Unix", "Is `toUnix(time, \"s\")`.", "1740817230", time.Time.Unix),
	timePart("UnixMilli", "Is `toUnix(time, \"ms\")`.", "1740817230500", time.Time.UnixMilli),
	timePart("UnixMicro", "Is `toUnix(time, \"us\")`.", "1740817230500000", time.Time.UnixMicro),
	timeMethod("Format", "Is `formatTime(time, layout)`.", `("15:04")`, `"16:20"`, value.Text, formatTime, layoutParam),
	timeMethod("In", "Gives the same instant in another zone.", `("America/New_York")`, `"2025-03-01T03:20:30.5-05:00"`, value.Time,
		func(c *Context, args []*Value) (*Value, error) { return c.Time(args[0].Time().In(args[1].Zone())) }, zoneParam),
	timeMethod("UTC", "Gives the same instant in UTC.", `()`, `"2025-03-01T08:20:30.5Z"`, value.Time,
		func(c *Context, args []*Value) (*Value, error) { return c.Time(args[0].Time().UTC()) }),
	timeOperator("Add", "+", `(duration("1h"))`, `"2025-03-01T17:20:30.5+08:00"`, value.Time, durationParam),
	timeOperator("Sub", "-", `(date("2025-03-01")).Seconds()`, `30030.5`, value.Duration, otherTime),
	timeOperator("Before", "<", `(date("2025-03-02"))`, `true`, value.Bool, otherTime),
	timeOperator("After", ">", `(date("2025-03-02"))`, `false`, value.Bool, otherTime),
	timeOperator("Equal", "==", `(date("2025-03-01T08:20:30.5Z"))`, `true`, value.Bool, otherTime),
	timeMethod("AddDate", "Adds on the calendar. A day past the month's end runs into the next month.", `(0, 0, -1)`, `"2025-02-28T16:20:30.5+08:00"`, value.Time,
		func(c *Context, args []*Value) (*Value, error) {
			return c.Time(args[0].Time().AddDate(intOf(args[1]), intOf(args[2]), intOf(args[3])))
		}, integer("years"), integer("months"), integer("days")),
	timeMethod("Truncate", "Rounds down to a multiple of a duration, counted in UTC.", `(duration("15m"))`, `"2025-03-01T16:15:00+08:00"`, value.Time,
		func(c *Context, args []*Value) (*Value, error) {
			if args[1].Duration() <= 0 {
				return nil, fault.New(fault.Argument, "the duration must be more than 0")
			}
			return c.Time(args[0].Time().Truncate(args[1].Duration()))
		}, durationParam),
	durationIn("Hours", "Gives a duration in hours, with their fraction.", "1.5", time.Hour),
	durationIn("Minutes", "Gives a duration in minutes, with their fraction.", "90", time.Minute),
	durationIn("Seconds", "Gives a duration in seconds, with their fraction.", "5400", time.Second),
	{
		Name:     "Milliseconds",
		Method:   true,
		Doc:      "Gives a duration in whole milliseconds.",
		Examples: []Example{{Expr: `duration("1.5s").Milliseconds()`, Want: `1500`}},
		Params:   []Param{durationParam},
		Gives:    value.Number,
		Impl:     func(c *Context, args []*Value) (*Value, error) { return c.Int(args[0].Duration().Milliseconds()), nil },
	},
}

var (
	durationParam = Param{Name: "duration", Accepts: value.Duration}
	otherTime     = Param{Name: "other", Accepts: value.Time}
)

func timeOperator(name, operator, call, want string, gives value.Kind, second Param) *Func {
	return timeMethod(name, "Is `time "+operator+" "+second.Name+"`.", call, want, gives,
		func(c *Context, args []*Value) (*Value, error) { return Operators[operator].Impl(c, args) }, second)
}

func timeMethod(name, doc, call, want string, gives value.Kind, impl func(*Context, []*Value) (*Value, error), params ...Param) *Func {
	return &Func{Name: name, Method: true, Doc: doc, Examples: []Example{{Expr: exampleTime + "." + name + call, Want: want}},
		Params: append([]Param{timeParam}, params...), Gives: gives, Impl: impl}
}

func timePart[N ~int | ~int64](name, doc, want string, part func(time.Time) N) *Func {
	return timeMethod(name, doc, "()", want, value.Number, func(c *Context, args []*Value) (*Value, error) {
		return c.Int(int64(part(args[0].Time()))), nil
	})
}

func durationIn(name, doc, want string, unit time.Duration) *Func {
	return &Func{Name: name, Method: true, Doc: doc, Examples: []Example{{Expr: `duration("90m").` + name + "()", Want: want}},
		Params: []Param{durationParam}, Gives: value.Number,
		Impl: func(c *Context, args []*Value) (*Value, error) {
			return c.Calculate('/', c.Int(int64(args[0].Duration())), c.Int(int64(unit)))
		}}
}
