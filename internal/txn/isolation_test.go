package txn

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/rules"
	"github.com/sluice/sluice/internal/rules/fault"
)

// journey takes one record through the real engine and the real plan. The sink refuses the results for missingTopic.
type journey struct {
	rules     []rules.Rule
	withdrawn map[string][]string
	isolation rules.Isolation
	owed      *record.Owed
}

type passed struct {
	written []string // the rule of each result
	letter  *record.DeadLetter
	kept    bool
}

func (p journey) run(t *testing.T) (got passed) {
	t.Helper()
	set, err := rules.Build(p.rules, p.withdrawn, rules.Env{})
	require.NoError(t, err)
	original := &record.Entry{Topic: "events", Value: []byte(`{"n":1}`)}
	read := Chunk{Entries: []*record.Entry{original}}
	if p.owed != nil {
		read.Owed = map[*record.Entry]record.Owed{original: *p.owed}
	}
	var results []Result
	for _, r := range set.NewRunner().Apply(nil, &rules.Input{Record: record.From(original), Isolation: p.isolation, Owed: p.owed}) {
		results = append(results, Result{Entry: record.Entry{Topic: r.Target}, Original: original, Output: fakeOutput{true}, Rule: r.Rule, Owner: r.Owner, Err: r.Err})
	}
	planned, err := makePlan(read, results, refuseMissingTopic, "job", time.Now())
	require.NoError(t, err)
	require.NoError(t, planned.blocked)
	for _, r := range planned.results {
		if !r.DeadLetter {
			got.written = append(got.written, r.Rule)
			continue
		}
		require.Nil(t, got.letter, "a record has one letter")
		letter, err := record.ReadDeadLetter(&r.Entry)
		require.NoError(t, err)
		require.True(t, letter.Owed.Fits())
		got.letter, got.kept = &letter, r.Kept
	}
	return got
}

func refuseMissingTopic(results []Result) error {
	for i := range results {
		if r := &results[i]; r.Err == nil && r.Entry.Topic == missingTopic {
			r.Err = Rejectf("missing", "no such topic")
		}
	}
	return nil
}

// modelRule is a rule whose effect on the one record is plain to see.
type modelRule struct {
	id                 string
	holds              bool // its own condition
	stop, readsMatched bool
	wantsMatched       bool // if it reads it
	results            int
	trouble            string
}

var troubles = []string{"filter", "last result", "sink", "withdrawn", "fail()"}

func (m modelRule) row() rules.Rule {
	row := rules.Rule{ID: m.id, Enabled: true, Stop: m.stop, Filter: "this.n == 2", TargetTopic: "out"}
	if m.holds {
		row.Filter = "this.n == 1"
	}
	if m.readsMatched {
		row.Filter += fmt.Sprint(" && matched == ", m.wantsMatched)
	}
	if m.results > 1 {
		row.Explode = "[1, 2]"
	}
	last := map[bool]string{true: "item == 2", false: "this.n == 1"}[m.results > 1]
	switch m.trouble {
	case "filter":
		row.Filter = "1 / (this.n - 1) > 0 && " + row.Filter
	case "last result":
		row.Transform = last + " ? this.n / (this.n - 1) : this"
	case "sink":
		row.TargetTopic = fmt.Sprintf(`{{ %s ? %q : "out" }}`, last, missingTopic)
	case "fail()":
		row.Transform = `fail("no")`
	}
	return row
}

// modelRun gives the results that can be written at once, and says whether anything fails.
func modelRun(model []modelRule, isolation rules.Isolation) (written []string, fails bool) {
	var matched, uncertain, cutOff bool     // as the engine finds them
	var refused, cutOffByRefusal, over bool // as the plan does, for which the engine has gone on
	for _, m := range model {
		if over || cutOff || uncertain && m.readsMatched {
			cutOff = cutOff || m.stop
			continue
		}
		matches := m.holds && (!m.readsMatched || matched == m.wantsMatched)
		if matches && m.trouble == "fail()" {
			return nil, true
		}
		if m.trouble == "filter" || matches && m.trouble != "" && m.trouble != "sink" {
			fails, uncertain, cutOff = true, true, m.stop
			continue
		}
		matched, over = matched || matches, matches && m.stop
		if refusedNow := matches && m.trouble == "sink"; refusedNow || cutOffByRefusal || refused && m.readsMatched {
			fails, refused, cutOffByRefusal = true, true, cutOffByRefusal || m.stop
		} else if matches {
			written = append(written, slices.Repeat([]string{m.id}, m.results)...)
		}
	}
	if fails && isolation != rules.IsolateRule {
		return nil, true
	}
	return written, fails
}

func randomModel(rng *rand.Rand) (model []modelRule) {
	padding := strings.Repeat("x", []int{0, 0, 60, 190}[rng.IntN(4)]) // Long ids leave a letter no room for its list.
	for i := range 1 + rng.IntN(12) {
		model = append(model, modelRule{
			id: fmt.Sprintf("r%02d%s", i, padding), holds: rng.IntN(4) > 0, stop: rng.IntN(7) == 0, readsMatched: rng.IntN(5) == 0,
			wantsMatched: rng.IntN(2) == 0, results: 1 + rng.IntN(2),
		})
	}
	return model
}

func troubled(rng *rand.Rand, model []modelRule, isolation rules.Isolation) ([]modelRule, journey) {
	model = slices.Clone(model)
	p := journey{isolation: isolation, withdrawn: map[string][]string{}}
	for i := range model {
		if m := &model[i]; rng.IntN(4) == 0 {
			if m.trouble = troubles[rng.IntN(2*len(troubles)-1)/2]; m.trouble == "withdrawn" {
				p.withdrawn[m.id] = []string{m.id, model[rng.IntN(len(model))].id}
			}
		}
		p.rules = append(p.rules, model[i].row())
	}
	return model, p
}

func TestEachRulesResultsCommitOnceOverTheJobAndItsReplays(t *testing.T) {
	forms := map[string]int{}
	for seed := range uint64(1200) {
		rng := rand.New(rand.NewPCG(seed, 1))
		healthy := randomModel(rng)
		isolation := func() rules.Isolation {
			return []rules.Isolation{rules.IsolateRecord, rules.IsolateRule}[min(rng.IntN(5), 1)]
		}
		model, job := troubled(rng, healthy, isolation())
		got := job.run(t)
		written := got.written
		atOnce, fails := modelRun(model, job.isolation)
		require.Equal(t, fails, got.letter != nil, "seed %d", seed)
		if len(written) > 0 || len(healthy[0].id) < 10 { // With no room for any list, nothing is written.
			require.Equal(t, atOnce, written, "seed %d", seed)
		}

		for round := 0; got.letter != nil; round++ {
			require.Less(t, round, 4, "seed %d: a replay on healthy rules leaves a letter", seed)
			before := got.letter.ToReplay()
			forms[fmt.Sprint("list ", before.IsList(), ", except ", len(before.Except) > 0, ", swap ", len(before.Swap) > 0)]++
			_, replay := troubled(rng, healthy, isolation())
			if round == 3 {
				replay.withdrawn = nil
				for i, m := range healthy {
					replay.rules[i] = m.row()
				}
			}
			replay.owed = &before
			got = replay.run(t)
			written = append(written, got.written...)
			for _, m := range healthy {
				if got.letter != nil && got.letter.Owed.Includes(m.id) {
					require.True(t, before.Includes(m.id), "seed %d: %s has come to be owed", seed, m.id)
				}
			}
		}
		due, _ := modelRun(healthy, rules.IsolateRule)
		slices.Sort(written)
		require.Equal(t, due, written, "seed %d", seed)
	}
	require.Len(t, forms, 6, "each form must occur, with a swap and without: %v", forms)
}

// rulesOf reads rules such as "a b:stop c:broken d:off".
func rulesOf(text string) (rows []rules.Rule) {
	for word := range strings.FieldsSeq(text) {
		traits := strings.Split(word, ":")
		has := func(trait string) bool { return slices.Contains(traits[1:], trait) }
		row := rules.Rule{ID: traits[0], Enabled: !has("off"), Stop: has("stop")}
		switch {
		case has("broken"):
			row.Filter = "1 / (this.n - 1) > 0"
		case has("false"):
			row.Filter = "this.n == 2"
		case has("elsewhere"):
			row.SourceTopic = "other"
		case has("refused"):
			row.TargetTopic = missingTopic
		}
		rows = append(rows, row)
	}
	return rows
}

func TestWhatALetterOwes(t *testing.T) {
	const byRecord, byRule = rules.IsolateRecord, rules.IsolateRule
	type owed = record.Owed
	list := strings.Fields
	for name, c := range map[string]struct {
		rules, swap string // the first of swap is withdrawn
		isolation   rules.Isolation
		before      *owed
		want        string
	}{
		"two rules fail":                {"a:broken b c:refused", "", byRule, nil, `[b] failed a {"rules":["a","c"]}`},
		"a swap":                        {"a b c", "a b new", byRule, nil, `[b c] failed a {"swap":["a","new"]}`},
		"a swap, by record":             {"a b", "a new", byRecord, nil, `[] failed a {"swap":["a","new"],"others":true}`},
		"a swap whose old rule fails":   {"a:broken b", "a new", byRule, nil, `[b] failed a {"swap":["a","new"]}`},
		"a swap that is still held":     {"a b", "a new", byRule, &owed{Swap: list("a new")}, `[] failed a {"swap":["a","new"]}`},
		"a swap that went through":      {"b new", "", byRule, &owed{Swap: list("a new"), Failed: "a"}, `[new]`},
		"the same by record":            {"b new", "", byRecord, &owed{Swap: list("a new"), Others: true, Failed: "a"}, `[b new]`},
		"one succeeds and one fails":    {"b:broken new", "", byRule, &owed{Swap: list("a b new")}, `[new] failed b {"rules":["b"]}`},
		"the only successor fails":      {"new:broken", "", byRule, &owed{Swap: list("a new")}, `[] failed new {"swap":["a","new"]}`},
		"one runs while it is held":     {"a b", "a b new", byRule, &owed{Swap: list("a b new")}, `[b] failed a {"swap":["a","new"]}`},
		"a swap with no successor":      {"b", "", byRule, &owed{Swap: list("a new")}, `[] kept a {"swap":["a","new"]}`},
		"a swap whose rules all run":    {"a:false new:false", "", byRule, &owed{Swap: list("a new")}, `[]`},
		"an owed rule is disabled":      {"a:off b c", "", byRule, &owed{Rules: list("a b")}, `[b] kept a {"rules":["a"]}`},
		"one is gone and one fails":     {"b:broken c", "", byRule, &owed{Rules: list("a b c")}, `[c] failed b {"rules":["a","b"]}`},
		"a later rule takes its place":  {"a:off:stop b", "", byRule, &owed{Rules: list("a b")}, `[b]`},
		"no later rule does":            {"a:off:stop b:false", "", byRule, &owed{Rules: list("a b")}, `[] kept a {"rules":["a","b"]}`},
		"an old letter's rule is gone":  {"b", "", byRecord, &owed{Failed: "a"}, `[b] kept a {"rules":["a"]}`},
		"and nothing else matches":      {"b:false", "", byRecord, &owed{Failed: "a"}, `[] kept a {}`},
		"and another fails the record":  {"b:broken", "", byRecord, &owed{Failed: "a"}, `[] failed b {"rules":["a"],"others":true}`},
		"the topic has no enabled rule": {"b:off", "", byRecord, &owed{}, `[] kept  {}`},
		"the topic has no rule":         {"a:elsewhere", "", byRule, &owed{Failed: "a"}, `[] kept a {}`},
		"the owed rule now filters":     {"a:false b", "", byRule, &owed{Rules: list("a")}, `[]`},
		"another rule fails alone":      {"a:broken b", "", byRule, &owed{Rules: list("b")}, `[b]`},
		"another rule withholds it":     {"a:broken:stop b c", "", byRule, &owed{Rules: list("b")}, `[] failed a {"rules":["b"]}`},
		"another rule stops before it":  {"a:stop b", "", byRule, &owed{Rules: list("b")}, `[]`},
		"a backfill fails":              {"a b:refused", "", byRule, &owed{Rules: list("b"), Backfill: true}, `[] failed b {"rules":["b"],"backfill":true}`},
		"a backfill fails, by record":   {"a:broken b", "", byRecord, &owed{Rules: list("b"), Backfill: true}, `[] failed a {"rules":["b"],"backfill":true}`},
	} {
		t.Run(name, func(t *testing.T) {
			p := journey{rules: rulesOf(c.rules), isolation: c.isolation, owed: c.before}
			if swap := list(c.swap); len(swap) > 0 {
				p.withdrawn = map[string][]string{swap[0]: swap}
			}
			got := p.run(t)
			text := fmt.Sprint(got.written)
			if got.letter != nil {
				owes, _ := json.Marshal(got.letter.Owed)
				text += fmt.Sprintf(" %s %s %s", map[bool]string{true: "kept", false: "failed"}[got.kept], got.letter.Rule, owes)
			}
			require.Equal(t, c.want, text)
		})
	}
}

func ownersOf(ids ...string) []record.Owner {
	owners := make([]record.Owner, len(ids))
	for i, id := range ids {
		owners[i] = record.Owner{Rule: id, Place: i}
	}
	record.LinkOwners(owners)
	return owners
}

func TestAnIsolatedFailureWritesNothingThatALetterCouldNotAccountFor(t *testing.T) {
	owners := ownersOf("a", "b")
	for name, c := range map[string]struct {
		change func(healthy, failed *Result)
		waits  bool
	}{
		"a result has no owner":      {func(healthy, _ *Result) { healthy.Owner = nil }, false},
		"the failure has no owner":   {func(_, failed *Result) { failed.Owner = nil }, false},
		"another result has to wait": {func(healthy, _ *Result) { healthy.Err = &Rejection{Temporary: true} }, true},
		"letters have no place":      {func(healthy, failed *Result) { healthy.Output, failed.Output = fakeOutput{}, fakeOutput{} }, true},
	} {
		t.Run(name, func(t *testing.T) {
			original := &record.Entry{}
			results := copiesOf(original, original)
			results[0].Owner, results[1].Owner, results[1].Entry.Topic = &owners[0], &owners[1], missingTopic
			c.change(&results[0], &results[1])
			p, err := makePlan(Chunk{Entries: []*record.Entry{original}}, results, refuseMissingTopic, "", time.Now())
			require.NoError(t, err)
			require.Equal(t, c.waits, p.blocked != nil)
			if c.waits {
				require.Empty(t, p.results)
				require.Zero(t, p.covered)
				return
			}
			require.Len(t, p.results, 1)
			letter, err := record.ReadDeadLetter(&p.results[0].Entry)
			require.NoError(t, err)
			require.Zero(t, letter.Owed)
		})
	}
}

func TestADirectWriteWithholdsOnlyTheRuleThatACommitRejected(t *testing.T) {
	owners, original := ownersOf("a", "b"), &record.Entry{}
	results := copiesOf(original, original)
	results[0].Owner, results[1].Owner = &owners[0], &owners[1]
	sink := &fakeSink{rejects: func(r Result) bool { return r.Owner == &owners[0] }}
	d := NewDirect(sink, noLog, nil)
	defer d.Close()
	require.NoError(t, d.Write(t.Context(), results))

	committed := sink.state().committed
	require.Len(t, committed, 2)
	require.Same(t, &owners[1], committed[0].Owner)
	letter, err := record.ReadDeadLetter(&committed[1].Entry)
	require.NoError(t, err)
	require.Equal(t, record.Owed{Rules: []string{"a"}}, letter.Owed)
}

// BenchmarkPlanOfIsolatedFailures has one of three rules fail on every record.
func BenchmarkPlanOfIsolatedFailures(b *testing.B) {
	set, err := rules.Build(rulesOf("a b:broken c"), nil, rules.Env{})
	require.NoError(b, err)
	read, runner := chunkOf(partitionA, 0, 1000), set.NewRunner()
	var applied []record.Record
	var results []Result
	b.ReportAllocs()
	for b.Loop() {
		results = results[:0]
		for _, original := range read.Entries {
			original.Value = append(original.Value[:0], `{"n":1}`...)
			applied = runner.Apply(applied[:0], &rules.Input{Record: record.From(original), Isolation: rules.IsolateRule})
			for i := range applied {
				r := &applied[i]
				results = append(results, Result{Original: original, Output: fakeOutput{true}, Rule: r.Rule, Owner: r.Owner, Err: r.Err})
			}
		}
		_, err := makePlan(read, results, refuseMissingTopic, "job", time.Now())
		require.NoError(b, err)
	}
}

func TestEachLetterOfABatchHasItsOwnCause(t *testing.T) {
	var m letterMaker
	for _, err := range []error{&fault.Error{Cause: "a"}, &fault.Error{Cause: "a", Detail: "b"}, Rejectf("", "c"), &fault.Error{Cause: "a", Detail: "b"}, &fault.Error{Cause: "a", Rule: "r"}} {
		require.Equal(t, detailOf(err), m.textOf(err))
	}
}
