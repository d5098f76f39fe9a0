package rules_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/rules"
	"github.com/sluice/sluice/internal/rules/fault"
)

func listOf(n int, element string) string {
	return "[" + strings.Repeat(element+",", n-1) + element + "]"
}

func TestARunawayRuleIsStoppedAndTheNextRecordFlows(t *testing.T) {
	const doubled = `reduce(1..this.n, [#acc, #acc], 1)`
	for _, c := range [][2]string{
		{`all(1..this.n, all(1..this.n, all(1..this.n, # > 0)))`, `1000`},
		{`try(all(1..this.n, all(1..this.n, true)), false)`, `5000`},
		{`len(-this.n..this.n)`, `9223372036854775807`},
		{`repeat("ab", this.n)`, `1e18`},
		{`reduce(1..this.n, #acc + #acc, "a")`, `100`},
		{`let s = repeat("a", this.n); replace(s, "a", s)`, `1000000`},
		{`let s = repeat("a", this.n); regexReplace(s, ".+", repeat("$0", this.n))`, `100000`},
		{`let s = repeat("a", this.n); join(1..1000, s)`, `1000000`},
		{`len(split(repeat("a", this.n), ""))`, `10000000`},
		{`let s = repeat("a", this.n); count(1..1000, s matches "b")`, `100000`},
		{`count(1..this.n, "a" matches "b{500}" + string(#))`, `100000`},
		{`count(1..this.n, try(fail("no"), true))`, `100000`},
		{`let big = 7 ** 300 / 11 ** 280; count(1..this.n, big * # > 0)`, `100000`},
		{`let n = fromJSON("1" + repeat("0", this.n)); count(1..this.n, abs(n) != nil)`, `1000000`},
		{`count(1..this.n, #` + strings.Repeat(".a", 4000) + ` == nil)`, `2000`},
		{`count(1..this.n, merge(` + strings.Repeat("this.no,", 2000) + `nil) == nil)`, `20000`},
		{doubled, `100`},
		{`flatten(` + doubled + `)`, `100`},
		{doubled + ` == ` + doubled, `100`},
		{`uniq(` + doubled + `)`, `100`},
		{`omit({a: ` + doubled + `}, "a.b")`, `100`},
		{`reduce(1..this.n, [#acc], 1)`, `1000`},
	} {
		runner := compile(t, row{"transform": c[0]}).NewRunner()
		err, _ := as(runner.Apply(nil, input(`{"n":`+c[1]+`}`))[0].Err)
		if assert.NotNil(t, err, c[0]) {
			assert.Equal(t, fault.Limit, err.Kind, "%s: %v", c[0], err)
		}
		assert.NoError(t, runner.Apply(nil, input(`{"n":2}`))[0].Err, c[0])
	}
}

func TestLimitsOnARecordAndItsResults(t *testing.T) {
	nested := func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }
	text := func(n int) string { return `"` + strings.Repeat("a", n-2) + `"` }
	for _, c := range []struct {
		rule       row
		fits, over string
		cause      string
	}{
		{row{"transform": "this"}, nested(512), nested(513), "the value is nested more than 512 deep at byte 512"},
		{row{"filter": "this != nil"}, text(16 << 20), text(16<<20 + 1), "the value is larger than 16 MiB, the most that is read as JSON"},
		{row{"transform": "raw + raw"}, text(16 << 20), text(16<<20 + 1), "the rules took more than 5000000 steps on this record, or a text passed 32 MiB"},
		{row{"explode": "this", "transform": "item"}, listOf(100_000, "1"), listOf(100_001, "1"), "the record gives more than 100000 results"},
		{row{"explode": "1..128", "target_key": "nil"}, text(1 << 20), text(1<<20 + 1), "the record gives more than 128 MiB of results"},
	} {
		set := compile(t, c.rule)
		assert.NoError(t, apply(set, input(c.fits))[0].Err, c.cause)
		err := must(as(apply(set, input(c.over))[0].Err))
		assert.Equal(t, []any{fault.Limit, c.cause, "r1"}, []any{err.Kind, err.Cause, err.Rule})
	}
}

// Work that grew with the square of a record's size would run out of steps.
func TestOrdinaryWorkOnALargeRecordIsWithinTheLimit(t *testing.T) {
	var fields []string
	for i := range 50_000 {
		fields = append(fields, fmt.Sprintf(`"k%d":%d`, i, i))
	}
	for code, want := range map[string]string{
		`len(merge(omit(this, "k1", "k2"), this))`:           "50000",
		`len(pick(this, keys(this)))`:                        "50000",
		`sum(keys(this), this[#])`:                           "1249975000",
		`len(regexReplace("a", "a", repeat("${", 2000000)))`: "4000000",
		`len(uniq(values(this)))`:                            "50000",
		`first(sortBy(toPairs(this), #[1], "desc"))`:         `["k49999",49999]`,
		`len(groupBy(values(this), # % 20000))`:              "20000",
		`this == fromPairs(reverse(toPairs(this)))`:          "true",
		"len(regexReplace(raw, `\"k\\d+\":\\d+`, ``))":       "50001",
	} {
		got, err := evaluate(code, "{"+strings.Join(fields, ",")+"}")
		assert.Equal(t, want, got, "%s: %v", code, err)
	}
}

func TestLimitsOnAnExpression(t *testing.T) {
	compile(t, row{"filter": "this.id in " + listOf(9000, "12345")})
	chained := "this.a"
	for range 60 {
		chained = "(1 < (" + chained + " ? 1 : 2) < 3)"
	}
	for code, cause := range map[string]string{
		`"` + strings.Repeat("a", 64<<10) + `"`: "the expression is longer than 64 KiB",
		listOf(10_001, "1"):                     "the expression has more than 10000 parts",
		strings.Repeat("(", 30_000):             "the expression has more than 10000 parts",
		chained:                                 "the expression has more than 10000 parts",
	} {
		_, err := rules.Compile(snapshot(row{"transform": code}), env)
		assert.Equal(t, cause, must(as(err)).Cause)
	}
}

func TestEndlessDistinctTopicsAndPatternsHoldBoundedMemory(t *testing.T) {
	set := compile(t, row{"filter": `topic matches "x" + string(offset % 3000) || true`, "target_topic": "out.{{ topic }}"})
	run := func(records int) float64 {
		return heldBy(func() any {
			runner, in := set.NewRunner(), input("")
			for i := range records {
				in.At = &record.Entry{Topic: fmt.Sprintf("%0100d", i), Offset: int64(min(i, 2999))}
				require.NoError(t, runner.Apply(nil, in)[0].Err)
			}
			return runner
		})
	}
	assert.Less(t, run(100_000), 12e6)
}

func TestExplainingALoopOverAHugeValueCostsABoundedAmount(t *testing.T) {
	set := compile(t, row{"filter": `count(1..2000, raw != nil && lookup("cities", raw) == nil) > 0 && key == "k"`})
	in := input(strings.Repeat("a", 1<<20))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	e := set.Explain(in)
	runtime.ReadMemStats(&after)
	require.Len(t, e.Results, 1)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(500<<20))
	assert.Contains(t, e.Steps[0].Reads, rules.Read{Column: "filter", Expr: "key", Value: `"k"`})
}
