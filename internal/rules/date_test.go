package rules_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDateReadsWhatLogsAndDatabasesPrint(t *testing.T) {
	random := rand.New(rand.NewPCG(13, 14))
	runner := compile(t, row{"transform": `string(date(raw).UTC())`}).NewRunner()
	check := func(layout string, unit time.Duration, offsets ...int) {
		for range 40 {
			zone := time.FixedZone("CET", 60*offsets[random.IntN(len(offsets))])
			want := time.Unix(1e9+random.Int64N(1e9), random.Int64N(1e9)).Truncate(unit)
			text := want.In(zone).Format(layout)
			result := runner.Apply(nil, input(text))[0]
			if !assert.NoError(t, result.Err, text) || !assert.Equal(t, want.UTC().Format(time.RFC3339Nano), string(result.Value), text) {
				return
			}
		}
	}
	for _, layout := range []string{
		time.RFC1123Z, "Mon, 2 Jan 2006 15:04:05 -0700", "2 Jan 2006 15:04:05 -0700", "Mon, _2 Jan 2006 15:04:05 -0700 (MST)", time.RubyDate,
		"02/Jan/2006:15:04:05 -0700", "Mon Jan 2 15:04:05 2006 -0700", "Mon Jan 02 2006 15:04:05 GMT-0700 (Some Standard Time)",
		"2006-01-02T15:04:05-0700", "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05 -07:00", "2006-01-02 15:04:05 -0700 MST", "20060102T150405Z0700",
		"2006-01-02T15:04:05-07:00[Europe/Paris]",
	} {
		check(layout, time.Second, 0, 60, -210, 345)
	}
	check(time.RFC822Z, time.Minute, 0, -300)
	check("2006-01-02T15:04Z07:00", time.Minute, 0, 480)
	check("2006-01-02 15:04:05.999999-07", time.Microsecond, 0, 480, -300)
	for _, layout := range []string{
		time.ANSIC, "Mon Jan _2 15:04:05 UTC 2006", "Mon, 02 Jan 2006 15:04:05 GMT", "Monday, 02-Jan-06 15:04:05 GMT", "2 Jan 2006 15:04:05 UT",
		"2006/01/02 15:04:05", "2006-1-2 15:04:05", "Jan 2, 2006 3:04:05 PM", "January 2, 2006 15:04:05", "2006-01-02t15:04:05z",
	} {
		check(layout, time.Second, 0)
	}
	for _, layout := range []string{"2006-01-02 15:04:05,000", "2006-01-02 15:04:05.000 UTC", "02-Jan-2006 15:04:05.000", "Mon Jan 02 15:04:05.000000 2006"} {
		check(layout, time.Millisecond, 0)
	}
}

func TestDateIsRightOrFails(t *testing.T) {
	checkOutcomes(t, [][3]string{
		{`date(raw)`, "2025-01-14 09:30:00:123", `"2025-01-14T09:30:00.123Z"`},
		{`date(raw)`, "Jan 14 2025  9:30:00:123PM", `"2025-01-14T21:30:00.123Z"`},
		{`date(raw)`, "14-JAN-25 09.30.00.123000 AM +01:00", `"2025-01-14T09:30:00.123+01:00"`},
		{`date(raw)`, "2025/01/14", `"2025-01-14T00:00:00Z"`},
		{`date(raw)`, "14 Jan 2025", `"2025-01-14T00:00:00Z"`},
		{`date(raw)`, "Feb 28 23:59:58", `"2025-02-28T23:59:58Z"`},
		{`date(raw, "2006-01-02 15:04:05:000", "+08:00")`, "2025-01-14 09:30:00:123", `"2025-01-14T09:30:00.123+08:00"`},
		{`date(raw, "20060102-15:04:05:000")`, "20250114-09:30:00:123", `"2025-01-14T09:30:00.123Z"`},
		{`formatTime(timestamp, "15:04:05:000 Z07:00")`, "", `"16:00:00:250 Z"`},
		{`formatTime(timestamp, "150405000000")`, "", `!rule`},
		{`date("Dec 31", "Jan 2")`, "", `"2024-12-31T00:00:00Z"`},
		{`date(raw, "Jan 2")`, "Feb 29", `"2024-02-29T00:00:00Z"`},
		{`date(raw, "Jan _2 15:04", "Europe/Berlin")`, "Mar 30 02:30", `!argument`},
		{`date(raw, "02 15:04")`, "14 09:30", `!rule`},
	})
	for _, text := range []string{
		"01/02/2025 09:30:00", "2025-02-30 09:30", "2025-01-14 09:30:00 CST", "Tue, 14 Jan 2025 09:30:00 EST", "2025-01-14 09:30:00:12",
		"2025-01-14 09:30:00 GMT +0800", "2025-01-14 09:30:00 UTC +8", "2025-01-14 09:30:00 UTC (+08:00)",
		"2025-01-14 09:30:00 +0100 or so", "14 Jam 2025", "Jan 14, 2025 13:30:00 AM", "2025-01-14T09:30:00[Europe/Paris]", "2025-01-14 09:30:00 (CET)",
	} {
		assert.Equal(t, "!argument", outcome(`date(raw)`, text), text)
	}
}

func TestATimeWithNoYearIsTheNearestToTheRecords(t *testing.T) {
	random, zone := rand.New(rand.NewPCG(15, 16)), time.FixedZone("", 8*3600)
	set := compile(t, row{"transform": `string(date(raw, "Jan _2 15:04:05", "+08:00"))`})
	for range 500 {
		want := time.Unix(1e9+random.Int64N(1e9), 0).In(zone)
		in := input(want.Format(time.Stamp))
		in.Record.Original.Timestamp = want.Add(time.Duration(random.IntN(360*24)-180*24) * time.Hour)
		require.Equal(t, []string{want.Format(time.RFC3339)}, values(apply(set, in)))
	}
	in := input("Jun  3 10:00:00")
	in.Record.Original.Timestamp = time.UnixMilli(-1)
	assert.Contains(t, failure(t, set, in).Cause, "the record has no timestamp")
}
