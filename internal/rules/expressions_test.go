package rules_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/expr-lang/expr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/funcs"
	"github.com/sluice/sluice/internal/rules/value"
)

const sample = `{"max":9223372036854775807,"umax":18446744073709551615,"id":9007199254740993,"price":12.50,"zero":0,"one":1,"huge":1E+400,
	"city":"上海市","digits":"12","yes":true,"null":null,"list":[3, 1, 2],"object":{"b":1, "a":{"x":"\u00e9"}},"a-b":1,"7":"seven"}`

// expressions pairs each with its value as JSON, or with "!" and the kind of its failure.
var expressions = [][2]string{
	// Where expr alone wraps, rounds or reorders.
	{`this.max + 1`, `9223372036854775808`},
	{`-this.max - 2`, `-9223372036854775809`},
	{`this.max * this.max`, `85070591730234615847396907784232501249`},
	{`this.umax == -1`, `false`},
	{`this.umax > 0`, `true`},
	{`this.umax == 18446744073709551615`, `true`},
	{`this.umax % 10`, `5`},
	{`this.id / 1`, `9007199254740993`},
	{`this.id == 9007199254740992.0`, `false`},
	{`this.id in [9007199254740992, 9007199254740994]`, `false`},
	{`int(this.id / 7)`, `1286742750677284`},
	{`float(this.id)`, `9007199254740993`},
	{`this.one / 10 + 0.2 == 0.3`, `true`},
	{`this.one / 3`, `0.3333333333333333`},
	{`[this.one * 100 / 3, decimal(this.one * 100 / 3, 4)]`, `[33.333333333333336,33.3333]`},
	{`this.one / 3 * 3 == 1`, `true`},
	{`this.umax / 7`, `2635249153387078802.143`},
	{`this.one / this.zero`, `!number`},
	{`this.one % this.zero`, `!number`},
	{`this.zero ** -1`, `!number`},
	{`(this.one + 1) ** 64`, `18446744073709551616`},
	{`(this.one + 1) ** -2`, `0.25`},
	{`(this.one + 1) ** 100000`, `!number`},
	{`(this.one + 3) ^ 0.5 == 2`, `true`},
	{`(this.one + 1) ** 0.5 > 1.41`, `true`},
	{`log2(this.zero)`, `!number`},
	{`[(this.one * 1000) ** (1 / 3), (this.one / 4) ** -0.5, this.zero ** 0.5, log2(this.one), log2(this.one / 8) == -3]`, `[10,2,0,0,true]`},
	{`[floor(log2(this.one * 1000)), round(log2(1000) / log2(this.one * 10)), floor(this.zero * log2(10))]`, `[9,3,0]`},
	{`floor(log2(1000) / log2(this.one * 10))`, `!number`},
	{`ceil(log2(this.id))`, `!number`},
	{`log2(this.id) == 53`, `!number`},
	{`(this.one / 10) ** 400.5`, `!number`},
	{`(-this.one) ** this.umax`, `!number`},
	{`this.huge`, `1E+400`},
	{`this.huge > this.umax`, `true`},
	{`this.huge + 1`, `!number`},
	{`this.price`, `12.50`},
	{`this.price * 3`, `37.5`},
	{`this.price == 12.5`, `true`},
	{`[0x1f, 1_000, 1e3, .5, 0.1234567890123456789012]`, `[31,1000,1000,0.5,0.1234567890123456789012]`},
	{`{12345678901234567890: 12345678901234567890}`, `{"12345678901234567890":12345678901234567890}`},
	{`[this.city[0:2], this.city[-1], this.city[-2:], this.city[:9], this.city[2:1], this.city[3], this.city[-4]]`, `["上海","市","海市","上海市","",null,null]`},
	{`string(this.one * 1e9)`, `"1000000000"`},
	{`{z: this.one, a: {y: this.one, b: 2}}`, `{"z":1,"a":{"y":1,"b":2}}`},
	{`this.object`, `{"b":1,"a":{"x":"\u00e9"}}`},
	{`this.object.a.x + "\n<\u0001"`, `"é\n<\u0001"`},
	{`this.object == {a: {x: "é"}, b: 1.0}`, `true`},
	{`this.digits == 12`, `!type`},
	{`this.digits != 12`, `!type`},
	{`this.list == ["3", 1, 2]`, `!type`},
	{`[this.digits in [12, "12"], this.one in [12, "12"]]`, `[true,false]`},
	{`this.digits == true`, `!type`},
	{`[this.id in 1..this.max, this.umax in 1..this.max, this.price in 1..this.max, this.zero in 1..10000000, this.one in this.max..1]`, `[true,false,false,false,false]`},
	{`[this.no in 1..this.max, this.one in 1..this.no, this.object in 1..this.max, this.one not in 1..10000000]`, `[false,false,false,false]`},
	{`this.digits in 1..this.max`, `!type`},
	{`sort([this.digits, 1])`, `!type`},
	{`max(this.digits, 1)`, `!type`},

	// Nil.
	{`[this.no.such.field, this.list[3], this.list[-4], this.no[0], this.null.x, this.one.x, this.list.x, this?.no?.x]`, `[null,null,null,null,null,null,null,null]`},
	{`[this.no > 1, this.no <= 1, 1 < this.no, this.no >= this.null]`, `[false,false,false,false]`},
	{`[!this.no, this.no && true, this.no || true, this.yes && this.no, this.no ? 1 : 2]`, `[true,false,true,false,2]`},
	{`[this.no + 1, "a" + this.no, -this.no, 2 ** this.no, this.no..3, this.no[1:]]`, `[null,null,null,null,null,null]`},
	{`[this.no == nil, this.null == nil, this.zero != nil, this.no == 0, this.no != "a", this.no ?? this.null ?? 5, this.zero ?? 5]`, `[true,true,true,false,true,5,0]`},
	{`["a" in this.no, "a" not in this.no, this.no in [1], this.no in [nil], this.no in this.object, "null" in this]`, `[false,true,false,true,false,true]`},
	{`[this.no contains "a", this.no startsWith "", this.no matches "", "a" matches this.no]`, `[false,false,false,false]`},
	{`[toJSON(this.no), merge(this.no), try(this.no, 1), sum([1, this.no]), join(["a", this.no]), mean([]), sum([])]`, `["null",{},null,null,null,null,0]`},
	{`fail(this.no)`, `!fail`},

	// Decimals.
	{`[decimal(this.price), decimal(this.price) + 1, decimal(this.price) * 2, -decimal(this.price), decimal(this.price) % 5]`, `[12.50,13.50,25.00,-12.50,2.50]`},
	{`[decimal(this.price) / 5, decimal(this.price) / 4, decimal(this.one) / 0.01, decimal(this.price) ** 2]`, `[2.50,3.125,100,156.2500]`},
	{`decimal(this.one * 2) / 3`, `0.6666666666666666666666666666666667`},
	{`[decimal(2.675, 2), decimal(-0.005, 2), decimal(-0.004, 2), decimal(2.5, 0), decimal("7", 3), decimal(this.one / 3, 2)]`, `[2.68,-0.01,0.00,3,7.000,0.33]`},
	{`[decimal("+007.50"), decimal(".5"), decimal("1e3"), decimal("1e-30"), decimal(this.umax, 1)]`, `[7.50,0.5,1000,0.000000000000000000000000000001,18446744073709551615.0]`},
	{`[decimal(this.price) > 12, decimal(this.price) in [12.5], sum([decimal(this.price), 1]), max(decimal(this.price), 1), string(decimal(this.price))]`, `[true,true,13.50,12.50,"12.50"]`},
	{`map(["", " 1", "1 ", "--1", "NaN", "Infinity", "0x10", "1_0", ".", "1e", "1e99999"], try(decimal(#), "no")) | uniq()`, `["no"]`},

	// Names, scopes and control.
	{`[topic, key, partition, offset, timestamp, matched, headers, meta.kafka_offset]`, `["events","k",3,42,"2025-03-01T16:00:00.25Z",false,{},42]`},
	{`[this["a-b"], this[7], this[this.one + 6], this.list[this.one]]`, `[1,"seven","seven",1]`},
	{`let a = this.one; let b = (let a = a + 1; a * 10); [a, b]`, `[1,20]`},
	{`map(this.list, (let outer = #; map([1, 2], outer * # + #index)))`, `[[3,7],[1,3],[2,5]]`},
	{`map(this.list, [sum([10], #), #, try(1 / (# - 1), #index)])`, `[[10,3,0.5],[10,1,1],[10,2,1]]`},
	{`if this.one > 1 { "a" } else if 0 < this.one < 2 { "b" } else { "c" }`, `"b"`},
	{`[this.yes || fail("no"), !this.yes && fail("no"), try(1, fail("no")), try(1 / 0, 2), try(fail("no"), 3)]`, `[true,false,1,2,3]`},
	{`(this.no ?? this.yes) && (this.yes ? this.no : true) == nil`, `true`},
	{`this.one // a comment, 2`, `1`},

	// Functions, past their examples.
	{`[substr(this.city, -this.one, 2), substr(this.city, 5, 2), substr(this.id, 0, 4), substr(this.city, 1, this.max)]`, `["上海","","9007","海市"]`},
	{`[mask("", 1, 1), mask("abc", 0, 0), mask("abcd", 2, 2), mask("abcde", 2, 2), mask("abc", this.max, this.max)]`, `["","***","****","ab*de","***"]`},
	{`[maskIP("::ffff:10.1.2.3", 8, 128), maskIP("fe80::1%eth0", 0, 16), maskIP("10.1.2.3", 0, 0)]`, `["10.0.0.0","fe80::","0.0.0.0"]`},
	{`[lookup("cities", "44").name, lookup("cities", 21.0 * this.one).name, lookup("cities", decimal(44, 2)).name, lookup("cities", this.no)]`, `["Zürich","上海","Zürich",null]`},
	{`omit({"a.b": this.one, a: {b: 2, c: 3}, d: 4}, ["a.b", "d.e", "x"])`, `{"a":{"c":3},"d":4}`},
	{`pick(this.object, "a", ["b", "a"])`, `{"a":{"x":"\u00e9"},"b":1}`},
	{`merge(this.object, this.list)`, `!type`},
	{"[regexExtract(`ab`, `(x)?(?P<n>b)`, 1), regexExtract(`ab`, `(x)?(?P<n>b)`, `n`), regexReplace(`ab`, `(?P<n>a)`, `${n}$$ $`), regexReplace(`上海`, ``, `-`)]", `[null,"b","a$ $b","-上-海-"]`},
	{"[regexExtract(`b`, `(?P<n>a)|(?P<n>b)`, `n`), regexReplace(`ab`, `(?P<n>a)|(?P<n>b)`, `<${n}>`)]", `["b","<a><b>"]`},
	{"regexReplace(this.city, `(.)(.)`, `\\2`)", `!rule`},
	{"regexReplace(this.city, `(?P<n>.)`, `\\g<n>`)", `!rule`},
	{`parseURL("/p?a=%E4%B8%8A%zz&b&c=%B0%A1&&%41=1#%")`, `{"scheme":"","host":"","path":"/p","query":{"a":"上%zz","b":"","c":"%B0%A1","A":"1"}}`},
	{`parseURL("HTTP://u:p@[2001:DB8::1]:80").host`, `"2001:db8::1"`},
	{`[toUnix(fromUnix(-1500, "ms"), "s"), toUnix(fromUnix(-1.25, "s"), "ms"), toUnix(fromUnix("1740844800.123456", "s"), "us")]`, `[-2,-1250,1740844800123456]`},
	{`fromUnix(this.max, "s")`, `!number`},
	{`fromUnix(this.umax, "us")`, `!number`},
	{`timestamp.AddDate(this.max, 0, 0)`, `!number`},
	{`(timestamp - date("0001-01-01")).Hours()`, `!number`},
	{`duration("1h") * this.max > duration("1h")`, `!number`},
	{`[formatTime(timestamp, "2006-01-02T15:04:05.000Z07:00", "-03:30"), formatTime(timestamp, "2006年1月2日 comm", "UTC"), formatTime(timestamp - duration("1s"), "20060102150405")]`, `["2025-03-01T12:30:00.250-03:30","2025年3月1日 comm","20250301155959"]`},
	{`[date("Sat, 01 Mar 2025 10:00:00 GMT") == date("2025-03-01T11:00:00+01:00"), date("01/Mar/2025:10:00:00 +0800", "02/Jan/2006:15:04:05 -0700").UTC()]`, `[true,"2025-03-01T02:00:00Z"]`},
	{`date("2025-10-26 02:30", "2006-01-02 15:04", "Europe/Berlin")`, `"2025-10-26T02:30:00+02:00"`},
	{`date("2025-10-26 03:00", "2006-01-02 15:04", "Europe/Berlin")`, `"2025-10-26T03:00:00+01:00"`},
	{`let t = date("1900-01-01", "2006-01-02", "Asia/Shanghai"); [t, date(string(t)) == t]`, `["1899-12-31T15:54:17Z",true]`},
	{`date("2018-11-04", "2006-01-02", "America/Sao_Paulo")`, `"2018-11-04T01:00:00-02:00"`},
}

func TestAValueIsRightOrTheRecordFails(t *testing.T) {
	for _, c := range expressions {
		got, err := evaluate(c[0], sample)
		if err != nil {
			got = "!" + string(err.Kind)
		}
		assert.Equal(t, c[1], got, "%s: %v", c[0], err)
	}
}

// Where expr has no trap, a rule gives what expr gives.
func TestPlainExpressionsMeanWhatTheyDoInExpr(t *testing.T) {
	for _, code := range []string{
		`1 + 2 * 3 - 4 / 8`, `-2 ** 2`, `2 ** 3 ** 2`, `-7 % 3`, `1..4`, `4..1`, `(1..5)[1:-1]`, `(1..5)[-9:9]`, `"abc"[1:]`, `"b" > "a"`,
		`split("a,b,,", ",")`, `split("", ",")`, `split("", "")`, `split("abc", "", 2)`, `splitAfter("a,b,", ",")`, `split("a,b", ",", -1)`,
		`replace("aaa", "a", "b", 2)`, `replace("ab", "", "-")`, `trim("xxaxx", "x")`, `indexOf("abc", "z")`, `take([1], 5)`,
		`round(2.5)`, `floor(-0.5)`, `ceil(1.2)`, `int(3.9)`, `abs(-1.5)`, `median([1, 9, 2])`, `min(3, [1, 2])`, `bitshr(-9, 1)`,
		`all([], # > 1)`, `none([], # > 1)`, `one([1, 2], # > 1)`, `findIndex([1], # > 1)`, `reduce(1..4, #acc * #)`, `first([])`,
		`sortBy(["bb", "a"], len(#))`, `flatten([[], [1, [2]]])`, `get([1], 5)`, `"a" in {a: nil}`, `[1, 2] | map(# * 2) | sum()`,
		`date("2025-03-01").AddDate(0, 1, 0).Format("Jan 2")`, `duration("90m").Hours()`, `type("a")`, `string(true)`,
	} {
		want, err := expr.Eval(code, nil)
		require.NoError(t, err, code)
		got, failure := evaluate(code, "")
		require.Nil(t, failure, code)
		assert.JSONEq(t, must(expr.Eval("toJSON(x)", row{"x": want})).(string), got, code)
	}
}

func TestAFunctionOnNilGivesNil(t *testing.T) {
	for name, f := range funcs.Functions {
		if slices.Contains([]string{"try", "merge", "fail", "toJSON", "secret"}, name) {
			continue
		}
		for i := range f.Params {
			if f.Params[i].Lazy == funcs.Eager {
				code := call(f, func(j int) string { return fmt.Sprintf("get(this, %d)", min(abs(j-i), 1)-1) })
				got, err := evaluate(code, `[[], null]`) // a list is a wrong argument for most, but nil comes first
				assert.Equal(t, "null", got, "%s: %v", code, err)
			}
		}
	}
}

func abs(n int) int { return max(n, -n) }

func call(f *funcs.Func, arg func(i int) string) string {
	args := make([]string, len(f.Params))
	for i := range args {
		args[i] = arg(i)
	}
	switch {
	case f.Method:
		return args[0] + "." + f.Name + "(" + strings.Join(args[1:], ", ") + ")"
	case funcs.Operators[f.Name] == f:
		return args[0] + " " + f.Name + " " + args[1]
	}
	return f.Name + "(" + strings.Join(args, ", ") + ")"
}

// Every function and operator, on every mix of awkward arguments.
func TestNoArgumentCrashesAFunctionOrLeaksIntoAnError(t *testing.T) {
	awkward := []string{`0`, `-1`, `1.5`, `-9223372036854775808`, `1e300`, `""`, `"confidential"`, `"s"`, `"15:04"`, `"\ud83d"`, `true`, `[]`, `[[1,"confidential"],null]`, `{"confidential":{}}`}
	for _, all := range []map[string]*funcs.Func{funcs.Functions, funcs.Methods, funcs.Operators} {
		for _, f := range all {
			if f.Gives&^value.Any != 0 {
				continue
			}
			code := call(f, func(i int) string {
				own := map[value.Kind]string{value.Time: "timestamp", value.Duration: `duration("1s")`}[f.Params[i].Accepts]
				return cmp.Or(own, fmt.Sprintf("get(this, %d)", min(i, 2)))
			})
			runner := compile(t, row{"transform": "[string(" + code + ")]"}).NewRunner()
			for n := range len(awkward) * len(awkward) * len(awkward) {
				if n >= []int{1, len(awkward), len(awkward) * len(awkward), 1 << 30}[min(len(f.Params), 3)] {
					break
				}
				this := fmt.Sprintf("[%s,%s,%s]", awkward[n%len(awkward)], awkward[n/len(awkward)%len(awkward)], awkward[n/len(awkward)/len(awkward)])
				if err := runner.Apply(nil, input(this))[0].Err; err != nil {
					e := must(as(err))
					if e.Kind == fault.Internal || e.Kind == fault.Rule || strings.Contains(e.Error(), "confidential") {
						t.Fatalf("%s on %s: %v", code, this, e)
					}
				}
			}
		}
	}
}
