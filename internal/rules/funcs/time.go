package funcs

import (
	"math"
	"time"
	_ "time/tzdata" // so that zones work on a machine that has none

	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/value"
)

var timeFuncs = []*Func{
	{
		Name: "date",
		Doc: "Parses text as a time. With no layout it takes ISO 8601, `15:04:05`, and what mail, HTTP, logs and databases print, if " +
			"the year comes first or the month is a word. Text with no offset is in `zone`, or in UTC. A clock time that the zone repeats is the " +
			"first; one that it skips fails, as does an abbreviation that it does not use. A month and a day with no year take the " +
			"year that is nearest to the record's `timestamp`, and fail if there is none.",
		Examples: []Example{
			{Expr: `date("2025-03-01 00:15:00", "2006-01-02 15:04:05", "Asia/Shanghai")`, Want: `"2025-03-01T00:15:00+08:00"`},
			{Expr: `date("2025-03-01T10:00:00Z") < now()`, Want: `true`},
			{Expr: `date("Sat, 4 Jan 2025 09:30:00 +0100")`, Want: `"2025-01-04T09:30:00+01:00"`},
			{Expr: `date("2025-01-04 09:30:00.25+08")`, Want: `"2025-01-04T09:30:00.25+08:00"`},
			{Expr: `date("0000-00-00")`, Err: "the text is not a time in a usual layout"},
		},
		Params: []Param{text("text"), optional(layoutParam), optional(zoneParam)},
		Gives:  value.Time,
		Costly: true,
		Check:  checkDate,
		Impl:   date,
	},
	{
		Name: "formatTime",
		Doc: "Writes a time as it reads in `zone`, or else in its own. A layout is Go's: the way to write " +
			"`2006-01-02 15:04:05.000 -07:00`. A Java or strftime layout is refused with its Go spelling. " +
			"A plain `Z` is only for UTC: `Z07:00` writes any zone's offset.",
		Examples: []Example{
			{Expr: `formatTime(fromUnix(1740844800, "s"), "2006-01-02 15:04", "Asia/Shanghai")`, Want: `"2025-03-02 00:00"`},
			{Expr: `formatTime(now(), "yyyy-MM-dd", "UTC")`, Err: "this is a Java layout, not a Go one"},
		},
		Params: []Param{timeParam, layoutParam, optional(zoneParam)},
		Gives:  value.Text,
		Costly: true,
		Check:  checkZone,
		Impl:   formatTime,
	},
	{
		Name:     "fromUnix",
		Doc:      "Gives the time, in UTC, that is `n` units after 1970. The unit is `\"s\"`, `\"ms\"` or `\"us\"`, and `n` may be digits as text.",
		Examples: []Example{{Expr: `fromUnix("1740844800250", "ms")`, Want: `"2025-03-01T16:00:00.25Z"`}, {Expr: `fromUnix(1740844800250, "s")`, Err: "the time is outside the years 0 to 9999"}},
		Params:   []Param{numeric("n"), unitParam},
		Gives:    value.Time,
		Impl:     fromUnix,
	},
	{
		Name:     "toUnix",
		Doc:      "Gives the whole units since 1970, rounded down.",
		Examples: []Example{{Expr: `toUnix(date("2025-03-01"), "ms")`, Want: `1740787200000`}},
		Params:   []Param{timeParam, unitParam},
		Gives:    value.Number,
		Impl: func(c *Context, args []*Value) (*Value, error) {
			t, perSecond := args[0].Time(), unitsPerSecond(args[1])
			return c.Int(t.Unix()*perSecond + int64(t.Nanosecond())/(1e9/perSecond)), nil
		},
	},
	{
		Name:     "now",
		Doc:      "Gives the present time, in UTC. A record that is read again gets a later one; `timestamp` stays the same.",
		Examples: []Example{{Expr: `now() - date("2020-01-01") > duration("24h")`, Want: `true`}},
		Gives:    value.Time,
		Impure:   true,
		Impl:     func(c *Context, _ []*Value) (*Value, error) { return c.Time(time.Now().UTC()) },
	},
	{
		Name:     "duration",
		Doc:      "Parses a duration in `ns`, `us`, `ms`, `s`, `m` and `h`. It can be added to a time, multiplied and compared.",
		Examples: []Example{{Expr: `date("2025-03-01") + 2 * duration("1h30m")`, Want: `"2025-03-01T03:00:00Z"`}},
		Params:   []Param{text("text")},
		Gives:    value.Duration,
		Impl: func(c *Context, args []*Value) (*Value, error) {
			d, err := time.ParseDuration(c.read(args[0]))
			if err != nil || d == math.MinInt64 {
				return nil, fault.New(fault.Argument, "the text is not a duration").Hinted(`write it as "90s" or "1h30m"; a day is "24h"`)
			}
			return c.Duration(d), nil
		},
	},
	{
		Name:     "timezone",
		Doc:      "Gives a time zone, by its IANA name or as an offset such as `+08:00`. Wherever a zone is wanted, that text will do.",
		Examples: []Example{{Expr: `date("2025-03-01").In(timezone("Europe/Zurich"))`, Want: `"2025-03-01T01:00:00+01:00"`}},
		Params:   []Param{zoneParam},
		Gives:    value.Zone,
		Impl:     func(_ *Context, args []*Value) (*Value, error) { return args[0], nil },
	},
}

var timeParam = Param{Name: "time", Accepts: value.Time}

var zoneParam = func() Param {
	p := cachedParam("zone", parseZone)
	p.Accepts |= value.Zone
	return p
}()

func parseZone(name string) (*Value, error) {
	if offset, err := time.ParseInLocation("-07:00", name, time.UTC); err == nil {
		_, seconds := offset.Zone()
		return value.NewZone(time.FixedZone(name, seconds)), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || zone == time.Local { // Local would differ from one replica to the next
		return nil, fault.New(fault.Argument, "unknown time zone").Hinted(`write it as "Asia/Shanghai", "UTC" or "+08:00"`)
	}
	return value.NewZone(zone), nil
}

var unitParam = checked(Param{Name: "unit", Accepts: value.Text}, func(unit *Value) error {
	if unitsPerSecond(unit) == 0 {
		return fault.New(fault.Argument, `the unit must be "s", "ms" or "us"`)
	}
	return nil
})

func unitsPerSecond(unit *Value) int64 {
	switch unit.Text() {
	case "s":
		return 1
	case "ms":
		return 1e3
	case "us":
		return 1e6
	}
	return 0
}

func fromUnix(c *Context, args []*Value) (*Value, error) {
	perSecond := unitsPerSecond(args[1])
	n, whole := args[0].Int()
	var extra int64 // nanoseconds
	if !whole {
		units, err := c.Round(args[0], value.Floor)
		if err != nil {
			return nil, err
		}
		part, err := c.Calculate('-', args[0], units)
		if n, whole = units.Int(); err != nil || !whole {
			return nil, value.ErrTimeRange()
		}
		extra = int64(math.Round(part.Float() * float64(1e9/perSecond)))
	}
	if seconds := n / perSecond; seconds < -1<<40 || seconds > 1<<40 {
		return nil, value.ErrTimeRange()
	}
	return c.Time(time.Unix(n/perSecond, n%perSecond*(1e9/perSecond)+extra).UTC())
}

func formatTime(c *Context, args []*Value) (*Value, error) {
	t := args[0].Time()
	if len(args) > 2 {
		t = t.In(args[2].Zone())
	}
	l := layoutOf(args[1])
	if err := l.checkOffset(t); err != nil {
		return nil, err
	}
	c.Spend(len(l.text) / 4)
	return c.Built(l.appendTime(c.Scratch(), t)), nil
}
