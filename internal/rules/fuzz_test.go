package rules_test

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/rules"
	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/funcs"
)

// requireSound requires results that are whole, or one failure that is no bug.
func requireSound(t *testing.T, results []record.Record) {
	for _, r := range results {
		if r.Err != nil {
			e := must(as(r.Err))
			require.Len(t, results, 1)
			require.NotContains(t, []fault.Kind{fault.Internal, fault.Rule}, e.Kind, "%v", e)
			require.NotEmpty(t, e.Render())
		}
	}
}

// FuzzRecord holds the engine against encoding/json on any bytes, and runs the jobs on them.
func FuzzRecord(f *testing.F) {
	g := generator{rand.New(rand.NewPCG(7, 8))}
	for range 10 {
		f.Add([]byte(g.json(3)))
	}
	type loaded struct {
		runner *rules.Runner
		inputs []*rules.Input
	}
	var jobs []loaded
	for _, j := range loadJobs(f) {
		set, inputs := j.compile(f)
		jobs = append(jobs, loaded{set.NewRunner(), inputs})
		for _, in := range inputs {
			f.Add(in.Record.Value)
		}
	}
	runner := compile(f,
		row{"transform": `{copy: this, a: this.a, ab: this.a.b}`},
		row{"transform": `[type(this) == "map" ? fromPairs(toPairs(this)) : type(this) == "array" ? map(this, #) : this]`},
	).NewRunner()

	f.Fuzz(func(t *testing.T, text []byte) {
		for _, j := range jobs {
			in := *j.inputs[0]
			in.Record.Value = text
			requireSound(t, j.runner.Apply(nil, &in))
		}
		results := runner.Apply(nil, input(string(text)))
		requireSound(t, results)
		valid := json.Valid([]byte(strings.TrimPrefix(string(text), "\ufeff"))) && utf8.Valid(text)
		if err := results[0].Err; err != nil {
			ownLimit := must(as(err)).Kind == fault.Limit || strings.Contains(err.Error(), "half of a character")
			unreadable := strings.Contains(err.Error(), "text that holds JSON")
			require.True(t, !valid || ownLimit || unreadable, "%v", err)
			return
		}
		require.True(t, valid)
		this := fullDecode(text)
		object, _ := this.(map[string]any)
		a, _ := object["a"].(map[string]any)
		requireCompact(t, results[0].Value)
		require.Equal(t, map[string]any{"copy": this, "a": object["a"], "ab": a["b"]}, fullDecode(results[0].Value))
		require.Equal(t, []any{this}, fullDecode(results[1].Value))
	})
}

var fuzzedColumns = []string{"transform", "filter", "explode", "vars", "target_topic", "target_key", "target_headers", "source_topic", "priority", "enabled", "id"}

// FuzzRule puts any text in a column, or else takes it as a whole snapshot. It is refused with a message, or it runs.
func FuzzRule(f *testing.F) {
	for _, family := range funcs.Families {
		for _, fn := range family.Funcs {
			f.Add(uint8(0), fn.Examples[0].Expr, fn.Examples[0].This)
		}
	}
	for _, c := range expressions {
		f.Add(uint8(0), c[0], sample)
	}
	for _, c := range append(readCases("testdata/refused.txt"), readCases("testdata/failed.txt")...) {
		text, this, _ := strings.Cut(c.text, " <- ")
		for i, column := range fuzzedColumns {
			if column == c.column {
				f.Add(uint8(i), text, this)
			}
		}
	}
	f.Add(uint8(len(fuzzedColumns)), `[{"ID":1,"explode":"this","vars":"{n:item}","filter":"vars.n>1","stop":"Y"},{"id":"b","priority":"-1"}]`, `[1,2]`)

	f.Fuzz(func(t *testing.T, column uint8, text, this string) {
		rows := []byte(text)
		if i := int(column) % (len(fuzzedColumns) + 1); i < len(fuzzedColumns) {
			rows = snapshot(row{fuzzedColumns[i]: text})
		}
		set, err := rules.Compile(rows, env)
		if faults, refused := errors.AsType[rules.Errors](err); refused {
			for _, e := range faults {
				require.Equal(t, fault.Rule, e.Kind, "%v", e)
				require.NotEmpty(t, e.Render())
			}
			return
		}
		require.NoError(t, err)
		results := apply(set, input(this))
		requireSound(t, results)
		for _, r := range results {
			if !strings.Contains(text+this, "Jefe") {
				require.NotContains(t, string(r.Value)+string(r.Key)+r.Target, env.Secrets["pepper"])
			}
		}
		if column == 0 { // whatever a transform computes can be written as JSON, or fails
			if got, err := evaluate(text, this); err == nil && !json.Valid([]byte("["+got+"]")) {
				t.Fatalf("not JSON: %s", got)
			}
		}
	})
}
