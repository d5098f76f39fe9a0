package rules_test

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/rules"
	"github.com/sluice/sluice/internal/rules/fault"
)

func ruleIDs(results []record.Record) (ids []string) {
	for _, r := range results {
		ids = append(ids, r.Rule)
	}
	return ids
}

func TestAMissingFieldDoesNotMatchAndTextForANumberFails(t *testing.T) {
	set := compile(t,
		row{"id": "clean", "source_topic": "event*", "filter": `this.type != "heartbeat"`, "transform": `{id: this.event_id, uid: this.user.id}`,
			"target_topic": "clean.{{ this.type }}", "target_key": "this.user.id"},
		row{"id": "big", "source_topic": "event*", "filter": "this.amount > 900", "target_topic": "alerts", "target_key": "this.user.id"})

	click := input(`{"event_id":"e1","type":"click","user":{"id":7}}`)
	assert.Equal(t, []record.Record{{Original: click.Record.Original, Rule: "clean", Target: "clean.click", Key: []byte("7"), Value: []byte(`{"id":"e1","uid":7}`)}}, apply(set, click))
	assert.Empty(t, apply(set, input(`{"type":"heartbeat"}`)))
	assert.ErrorContains(t, failure(t, set, input(`{"type":"click","amount":"950"}`)), `rule "big", filter at 1:13: cannot compare text with a number (this.amount is text)`)
}

func TestATombstoneAnEmptyValueAndNullStayDistinct(t *testing.T) {
	pass, project := compile(t, row{}), compile(t, row{"transform": "{id: this.id}"})
	forward := compile(t, row{"transform": `raw == nil ? tombstone() : raw == "" ? "" : {id: this.id}`})
	for _, set := range []*rules.Ruleset{pass, forward} {
		assert.Nil(t, apply(set, tombstone())[0].Value)
		assert.Equal(t, []byte{}, apply(set, input(""))[0].Value)
	}
	assert.Equal(t, []string{"null"}, values(apply(pass, input("null"))))
	assert.Equal(t, fault.Tombstone, failure(t, project, tombstone()).Kind)
	assert.Equal(t, fault.JSON, failure(t, project, input("")).Kind)
	assert.Equal(t, []string{`{"id":null}`}, values(apply(project, input("null"))))
}

func TestBrokenJSONIsNeverPassedAsGood(t *testing.T) {
	set := compile(t, row{"filter": "this.a == 1"})
	for _, text := range []string{`{"a":1,"b":"cut`, `{"a":1} x`, `{"a":1,"b":tru}`, "{\"a\":1,\"b\":\"\xff\"}", `{"a":1,"b":"\q"}`} {
		assert.Equal(t, fault.JSON, failure(t, set, input(text)).Kind, text)
	}
	assert.Len(t, apply(set, input("\ufeff{\"a\":2,\"a\":1}\r\n")), 1)
	assert.Len(t, apply(compile(t, row{"filter": `raw contains "a=1"`}), input("a=1&b={")), 1, "a value is parsed only if this is used")
}

func TestOmitLeavesNoCopyUnderARepeatedKey(t *testing.T) {
	set := compile(t, row{"transform": `omit(this, "pin", "card.cvc")`})
	for text, want := range map[string]string{
		`{"pin":1,"p\u0069n":2,"a":3}`:          `{"a":3}`,
		`{"card":{"cvc":1},"card":{"brand":2}}`: `{"card":{"brand":2}}`,
	} {
		assert.Equal(t, []string{want}, values(apply(set, input(text))))
	}
}

func TestEveryMatchingRuleEmitsAndNotMatchedTakesTheRest(t *testing.T) {
	set := compile(t,
		row{"id": "rest", "filter": "!matched", "priority": 9},
		row{"id": "big", "filter": "this.n > 10"},
		row{"id": "even", "filter": "this.n % 2 == 0"},
		row{"id": "spam", "filter": "this.n == 0", "transform": "drop()", "stop": true, "priority": -1})
	for n, want := range map[string][]string{"12": {"big", "even"}, "11": {"big"}, "3": {"rest"}, "0": nil} {
		assert.Equal(t, want, ruleIDs(apply(set, input(`{"n":`+n+`}`))), n)
	}
}

func TestExplodeRunsTheColumnsBelowForEachElement(t *testing.T) {
	set := compile(t,
		row{"id": "a", "explode": "this.list", "vars": "{twice: item * 2}", "filter": "!matched && vars.twice > 2", "transform": "item == 3 ? drop() : vars",
			"target_topic": "t{{ item }}", "target_key": "vars.twice", "stop": true},
		row{"id": "b"})
	results := apply(set, input(`{"list":[1,2,3,null,4]}`))
	assert.Equal(t, []string{`{"twice":4}`, `{"twice":8}`}, values(results))
	assert.Equal(t, []string{"t4", "8"}, []string{results[1].Target, string(results[1].Key)})
	for text, want := range map[string][]string{`{}`: {"b"}, `{"list":[]}`: {"b"}, `{"list":[1]}`: {"b"}, `{"list":[3,1]}`: nil} {
		assert.Equal(t, want, ruleIDs(apply(set, input(text))), text)
	}
}

func TestAFailureTakesBackEveryResultOfItsRecordOnly(t *testing.T) {
	runner := compile(t, row{"id": "a", "target_topic": "t", "target_key": `"x"`}, row{"id": "b", "explode": "this", "transform": "1 / item"}).NewRunner()
	results := runner.Apply(runner.Apply(nil, input(`[1,2]`)), input(`[4,0]`))
	assert.Equal(t, []string{"[1,2]", "1", "0.5", "[4,0]"}, values(results))
	assert.Equal(t, record.Record{Original: results[3].Original, Key: []byte("k"), Value: []byte("[4,0]"), Rule: "b", Err: results[3].Err}, results[3])

	counts := map[string]rules.Counts{}
	runner.DrainCounts(func(rule string, c rules.Counts) { counts[rule] = c })
	assert.Equal(t, map[string]rules.Counts{"a": {Matched: 1}, "b": {Matched: 1}}, counts)
	runner.DrainCounts(func(rule string, _ rules.Counts) { t.Errorf("%s is reported twice", rule) })
}

func TestACostlyCallIsSharedOnlyWhereItMeansTheSame(t *testing.T) {
	const calls = `regexExtract(this.a, "(.)(.)", 1), regexExtract(this.a, "(.)(.)", 2), regexExtract(this.b, "(.)(.)", 1), regexExtract(this.a, ".(.)", 1),
		fromJSON(this.n * 2), fromJSON(this.n * decimal(2)), fromJSON(toJSON([this.n, 2])), fromJSON(toJSON([this.n, "2"])), map([1, 2], fromJSON(#))`
	runner := compile(t, row{"transform": "[" + calls + "]"}, row{"explode": "[1, 2]", "transform": `let i = item; {i: fromJSON(i), n: fromJSON(this.n)}`}).NewRunner()
	for text, want := range map[string][]string{
		`{"a":"ab","b":"cd","n":1.50}`: {`["a","b","c","b",3,3.00,[1.50,2],[1.50,"2"],[1,2]]`, `{"i":1,"n":1.50}`, `{"i":2,"n":1.50}`},
		`{"a":"xy","n":2}`:             {`["x","y",null,"y",4,4,[2,2],[2,"2"],[1,2]]`, `{"i":1,"n":2}`, `{"i":2,"n":2}`},
	} {
		assert.Equal(t, want, values(runner.Apply(nil, input(text))))
	}
}

func TestKeys(t *testing.T) {
	set := compile(t, row{"target_key": "this.k"})
	for text, want := range map[string][]byte{`{}`: nil, `{"k":""}`: nil, `{"k":"a\n"}`: []byte("a\n"), `{"k":1.50}`: []byte("1.50"), `{"k":{"id": true}}`: []byte(`{"id":true}`)} {
		assert.Equal(t, want, apply(set, input(text))[0].Key, text)
	}
	binary := input("")
	binary.Record.Key = []byte{0, 0xff}
	result := apply(compile(t, row{"target_key": "key", "transform": "toBase64(key)"}), binary)[0]
	assert.Equal(t, []string{"\x00\xff", "AP8="}, []string{string(result.Key), string(result.Value)})
}

func TestHeadersAreSetAndRemovedAndTheRestPass(t *testing.T) {
	header := func(key, value string) record.Header { return record.Header{Key: key, Value: []byte(value)} }
	in := input("{}")
	in.Record.Headers = []record.Header{header("a", "1"), header("b", "1"), header("a", "2"), {Key: "null"}, header("b", "2"), header("c", "\xff"), header("kafka_topic", "x")}
	set := compile(t,
		row{"target_headers": `{b: nil, kafka_topic: nil, c: headers.a, d: headers.c, e: {n: 1}, f: ""}`, "transform": "[meta.a, meta.null, meta.kafka_topic, topic]"},
		row{"target_headers": "this.none"})
	results := apply(set, in)
	assert.Equal(t, []record.Header{header("a", "1"), header("a", "2"), {Key: "null"}, header("c", "2"), header("d", "\xff"), header("e", `{"n":1}`), header("f", "")}, results[0].Headers)
	assert.Equal(t, `["2",null,"events","events"]`, string(results[0].Value))
	assert.Equal(t, in.Record.Headers, results[1].Headers)
}

func TestARecordFromElsewhereHasItsOwnMetaAndNoPosition(t *testing.T) {
	in := &rules.Input{Record: record.Record{Value: []byte("{}")}, Meta: func() map[string]any { return row{"n": int64(1 << 60), "b": []any{true}} }}
	set := compile(t, row{"transform": "[topic, partition, offset, timestamp, key, meta]"}, row{"source_topic": "events"})
	assert.Equal(t, []string{`[null,null,null,null,null,{"b":[true],"n":1152921504606846976}]`}, values(apply(set, in)))
}

func TestSourceTopics(t *testing.T) {
	set := compile(t, row{"id": "exact", "source_topic": "a.b"}, row{"id": "glob", "source_topic": "a*b"}, row{"id": "off", "source_topic": "c", "enabled": false, "filter": "not ( valid"})
	runner := set.NewRunner()
	for topic, want := range map[string][]string{"a.b": {"exact", "glob"}, "ab": {"glob"}, "a/b": {"glob"}, "a.bc": nil, "A.B": nil, "c": nil, "": nil} {
		in := input("")
		in.At = &record.Entry{Topic: topic}
		results, named := runner.Apply(nil, in), want != nil || topic == "c"
		assert.Equal(t, named, set.Names(topic), topic)
		if named {
			assert.Equal(t, want, ruleIDs(results), topic)
		} else if assert.Len(t, results, 1, topic) {
			assert.Equal(t, fault.NoRule, fault.From(results[0].Err).Kind, topic)
		}
	}
}

func TestFixedTargets(t *testing.T) {
	set := compile(t, row{"target_topic": "a"}, row{"target_topic": "a"}, row{"target_topic": `b{{ {x: {y: "}}"}}.x.y + key }}`}, row{"target_topic": "c", "enabled": 0}, row{})
	assert.Equal(t, map[string][]string{"a": {"r1", "r2"}}, set.FixedTargets())
}

func TestExplainSaysWhyARecordVanished(t *testing.T) {
	set := compile(t,
		row{"id": "1", "filter": `lookup("cities", this.city).name == this.name`},
		row{"id": "2", "enabled": false},
		row{"id": "3", "explode": "this.list"},
		row{"id": "4", "source_topic": "other"},
		row{"id": "5", "transform": `hmacSHA256(key, secret("pepper")) == "" ? 1 : drop()`, "stop": true},
		row{"id": "6"})
	e := set.Explain(input(`{"city":44}`))
	assert.Empty(t, e.Results)
	assert.Equal(t, []rules.Step{
		{Rule: "1", Verdict: rules.Filtered, Reads: []rules.Read{
			{Column: "filter", Expr: "this.city", Value: "44"},
			{Column: "filter", Expr: `lookup("cities", 44)`, Value: `{"id":44,"name":"Zürich"}`},
			{Column: "filter", Expr: "this.name", Value: "nil"}}},
		{Rule: "2", Verdict: rules.Disabled},
		{Rule: "3", Verdict: rules.Empty, Reads: []rules.Read{{Column: "explode", Expr: "this.list", Value: "nil"}}},
		{Rule: "5", Verdict: rules.Dropped, Reads: []rules.Read{{Column: "transform", Expr: "key", Value: `"k"`}}},
		{Rule: "6", Verdict: rules.NotReached},
	}, e.Steps)

	viaLet := compile(t, row{"transform": `let k = secret("pepper"); let j = this.a ? k : k; hmacSHA256("a", j)`})
	assert.NotContains(t, fmt.Sprint(viaLet.Explain(input("{}")).Steps), env.Secrets["pepper"])
}

func TestGoroutinesShareARulesetAndItsTables(t *testing.T) {
	for _, j := range loadJobs(t) {
		set, inputs := j.compile(t)
		var group sync.WaitGroup
		for range 4 {
			group.Go(func() {
				runner := set.NewRunner()
				for range 20 {
					for _, in := range inputs {
						assert.Equal(t, values(apply(set, in)), values(runner.Apply(nil, in)))
					}
				}
			})
		}
		group.Wait()
	}
}

func TestTheMainJobAllocatesOnlyItsResults(t *testing.T) {
	r, runner := rand.New(rand.NewPCG(1, 2)), compile(t, mainJob()...).NewRunner()
	var inputs []*rules.Input
	for range 1000 {
		inputs = append(inputs, input(event(r, 560)))
	}
	var results []record.Record
	allocations := testing.AllocsPerRun(3, func() {
		results = results[:0]
		for _, in := range inputs {
			results = runner.Apply(results, in)
		}
	})
	require.Greater(t, len(results), 800)
	assert.Less(t, allocations, 10.0)
}
