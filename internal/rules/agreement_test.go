package rules_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The model: random expressions, each with what it means on a record that encoding/json has decoded in full.

type model struct {
	code string
	on   func(this any) any // gives failed if the record must fail
}

type failed struct{}

type generator struct{ *rand.Rand }

func oneOf[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

var modelKeys = []string{"a", "b", "ab", "é"}

// json writes a value as untidily as JSON allows: spaces, escapes, repeated keys, and objects wide enough for an index.
func (g generator) json(depth int) string {
	space := func() string { return oneOf(g, "", "", "", " ", "\r\n\t") }
	choice := g.IntN(10)
	if depth == 0 || choice < 5 && depth < 3 {
		return oneOf(g, `null`, `true`, `false`, `0`, `1`, `1.0`, `-2.50`, `1e2`, `9007199254740993`, `18446744073709551616`,
			`""`, `"a"`, `"\u0061"`, `"1"`, `"上 \"海\"\\"`, `"\ud83d\ude00"`, `"`+strings.Repeat("x", 40+g.IntN(40))+`"`)
	}
	var members []string
	for range g.IntN(6) {
		key := oneOf(g, `"a"`, `"b"`, `"ab"`, `"é"`, `"\u0061"`, `"\u00e9"`, `""`) + space() + ":" + space()
		if choice == 9 {
			key = ""
		}
		members = append(members, space()+key+g.json(depth-1)+space())
	}
	if choice == 9 {
		return "[" + strings.Join(members, ",") + space() + "]"
	}
	for i := range oneOf(g, 0, 0, 0, 0, 40) {
		members = slices.Insert(members, g.IntN(len(members)+1), fmt.Sprintf(`"k%d":0`, i))
	}
	return "{" + strings.Join(members, ",") + space() + "}"
}

func (g generator) path() model {
	m := model{oneOf(g, "this", "this", "this", "fromJSON(raw)"), func(this any) any { return this }}
	for range oneOf(g, 0, 1, 1, 1, 2, 2, 3) {
		parent, key := m.on, oneOf(g, modelKeys...)
		m.code += oneOf(g, "."+key, "?."+key, `["`+key+`"]`)
		m.on = func(this any) any {
			object, _ := parent(this).(map[string]any)
			return object[key]
		}
	}
	return m
}

// apply2 evaluates both sides, and fails if either does.
func apply2(format string, x, y model, f func(x, y any) any) model {
	return model{fmt.Sprintf(format, x.code, y.code), func(this any) any {
		a, b := x.on(this), y.on(this)
		if a == (failed{}) || b == (failed{}) {
			return failed{}
		}
		return f(a, b)
	}}
}

func (g generator) expression(depth int) model {
	if depth == 0 {
		return g.path()
	}
	x, y, key := g.expression(g.IntN(depth)), g.expression(g.IntN(depth)), oneOf(g, modelKeys...)
	name := model{`"` + key + `"`, func(any) any { return nil }}
	untyped := func(m model) model { return model{"first([" + m.code + "])", m.on} } // so that no mix of kinds is refused
	switch g.IntN(10) {
	case 0, 1:
		return apply2(`{b: %s, a: %s}`, x, y, func(a, b any) any { return map[string]any{"b": a, "a": b} })
	case 2:
		return apply2(`[%s, %s]`, x, y, func(a, b any) any { return []any{a, b} })
	case 3:
		return model{fmt.Sprintf("(%s ?? %s)", x.code, y.code), func(this any) any {
			if v := x.on(this); v != nil {
				return v
			}
			return y.on(this)
		}}
	case 4:
		return model{fmt.Sprintf("try(%s, %s)", x.code, y.code), func(this any) any {
			if v := x.on(this); v != (failed{}) {
				return v
			}
			return y.on(this)
		}}
	case 5:
		return apply2(`merge(%s, %s)`, untyped(x), untyped(y), modelMerge)
	case 6:
		return apply2(`omit(%s, %s)`, untyped(x), name, func(a, _ any) any { return modelKeep(a, func(k string) bool { return k != key }) })
	case 7:
		return apply2(`pick(%s, %s)`, untyped(x), name, func(a, _ any) any { return modelKeep(a, func(k string) bool { return k == key }) })
	case 8:
		return apply2(`(%s * %s)`, untyped(x), untyped(y), func(a, b any) any {
			if a == nil || b == nil {
				return nil
			}
			p, q := fraction(a), fraction(b)
			if p == nil || q == nil {
				return failed{}
			}
			places, _ := p.Mul(p, q).FloatPrec()
			return json.Number(p.FloatString(places))
		})
	}
	return apply2(`(%s < %s)`, untyped(x), untyped(y), func(a, b any) any {
		s, aIsText := a.(string)
		t, bIsText := b.(string)
		switch p, q := fraction(a), fraction(b); {
		case a == nil || b == nil:
			return false
		case aIsText && bIsText:
			return s < t
		case p != nil && q != nil:
			return p.Cmp(q) < 0
		}
		return failed{}
	})
}

func fraction(v any) *big.Rat {
	n, _ := v.(json.Number)
	r, _ := new(big.Rat).SetString(string(n))
	return r
}

func modelMerge(a, b any) any {
	merged := map[string]any{}
	for _, v := range []any{a, b} {
		object, ok := v.(map[string]any)
		if !ok && v != nil {
			return failed{}
		}
		for key, member := range object {
			merged[key] = member
		}
	}
	return merged
}

func modelKeep(v any, keep func(key string) bool) any {
	if v == nil {
		return nil
	}
	kept, ok := modelMerge(v, nil).(map[string]any)
	if !ok {
		return failed{}
	}
	for key := range kept {
		if !keep(key) {
			delete(kept, key)
		}
	}
	return kept
}

func fullDecode(text []byte) (v any) {
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(text, []byte("\ufeff"))))
	decoder.UseNumber()
	if err := decoder.Decode(&v); err != nil {
		return failed{}
	}
	return v
}

func requireCompact(t testing.TB, text []byte) {
	var compact bytes.Buffer
	require.NoError(t, json.Compact(&compact, text), "%s", text)
	require.Equal(t, compact.String(), string(text))
}

func TestTheFastPathAgreesWithAFullDecode(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(5, 6))}
	outcomes := map[bool]int{}
	for range 600 {
		models := []model{g.expression(g.IntN(4)), g.expression(g.IntN(3))}
		set := compile(t,
			row{"transform": "{v: " + models[0].code + "}"},
			row{"transform": "merge({v: " + models[1].code + "})"}) // the one is written straight out, the other is built first
		runner := set.NewRunner()
		for range 20 {
			text := g.json(3)
			this, results := fullDecode([]byte(text)), runner.Apply(nil, input(text))
			story := fmt.Sprintf("%s\n%s\n%s\n%v", models[0].code, models[1].code, text, results[0].Err)
			fails := models[0].on(this) == (failed{}) || models[1].on(this) == (failed{})
			require.Equal(t, fails, results[0].Err != nil, story)
			outcomes[fails]++
			if fails {
				continue
			}
			for i, m := range models {
				requireCompact(t, results[i].Value)
				require.Equal(t, map[string]any{"v": m.on(this)}, fullDecode(results[i].Value), story)
			}
		}
	}
	require.Greater(t, min(outcomes[true], outcomes[false]), 1000, "the generator must reach both outcomes")
}

// Explain runs every filter, where a Runner skips those that its index rules out.
func TestTheIndexOfRulesChangesNoResult(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(9, 10))}
	emitted := 0
	for range 200 {
		var rows []row
		for range 3 {
			path := oneOf(g, "this.a", "this.b", "this.a.b")
			constants := oneOf(g, []string{`"a"`, `"1"`, `""`}, []string{`0`, `1`, `100`, `9007199254740993`}, []string{`1`, `-2.5`, `"a"`, `nil`, `true`})
			for range g.IntN(8) {
				x, y := oneOf(g, constants...), oneOf(g, constants...)
				filter := oneOf(g, path+" == "+x, path+" == "+x, path+" in ["+x+", "+y+"]") + oneOf(g, "", "", "", " && !matched", " && this.ab > 0", " || this.ab == 1")
				rows = append(rows, row{"id": len(rows), "filter": filter, "stop": g.IntN(8) == 0, "enabled": g.IntN(8) > 0})
			}
		}
		set := compile(t, append(rows, row{"id": "rest", "filter": "!matched"})...)
		runner := set.NewRunner()
		for range 30 {
			in := input(fmt.Sprintf(`{"a":%s,"b":%s,"ab":%s}`, g.json(1), g.json(0), g.json(0)))
			got, want := runner.Apply(nil, in), set.Explain(in)
			if want.Err != nil {
				require.Equal(t, error(want.Err), got[0].Err)
				continue
			}
			require.Equal(t, want.Results, got, "%v on %s", rows, in.Record.Value)
			emitted += len(got) - 1
		}
	}
	require.Greater(t, emitted, 300)
}
