package rules_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/rules"
)

func isolated(in *rules.Input) *rules.Input {
	in.Isolation = rules.IsolateRule
	return in
}

// summary gives each run of one rule's results, and each failure with its kind.
func summary(set *rules.Ruleset, in *rules.Input) string {
	results, failures, whole := rules.Sort(apply(set, isolated(in)))
	if whole != nil {
		return fmt.Sprintf("whole %s:%s", whole.Rule, whole.Kind)
	}
	var words []string
	for _, err := range failures {
		words = append(words, fmt.Sprintf("%s:%s", err.Rule, err.Kind))
	}
	for i, result := range results {
		if i == 0 || results[i-1].Rule != result.Rule {
			words = append(words, result.Rule)
		}
	}
	return strings.Join(words, " ")
}

func TestOnlyFailAndAnUndecodableValueFailAnIsolatedRecordWhole(t *testing.T) {
	between := func(transform string) *rules.Ruleset { return compile(t, row{}, row{"transform": transform}, row{}) }
	assert.Equal(t, "whole r2:fail", summary(between(`fail("no")`), input(`{}`)))
	assert.Equal(t, "whole r2:json", summary(between(`this.a`), input(`{"a":`)))
	assert.Equal(t, "whole r2:limit", summary(between(`this`), input(strings.Repeat("[", 600)+strings.Repeat("]", 600))))
	assert.Equal(t, "r2:json r1 r3", summary(between(`fromJSON(this.a)`), input(`{"a":"{"}`)))
	assert.Equal(t, "r2:tombstone r1 r3", summary(between(`this.a`), tombstone()))
}

func TestMatchedInAnyColumnMakesARuleDependOnEarlierOnes(t *testing.T) {
	for column, text := range map[string]string{
		"explode": "[matched]", "vars": "{m: matched}", "filter": "!matched", "transform": "{m: matched}",
		"target_topic": `a.{{ matched ? "x" : "y" }}`, "target_key": "matched", "target_headers": "{m: matched}",
	} {
		set := compile(t, row{"filter": "this.a > 1"}, row{column: text}, row{"filter": "this.matched == nil"})
		assert.Equal(t, "r1:type r3", summary(set, input(`{"a":"text"}`)), column)
	}
}

func TestExplainShowsWhichRulesAreWithheld(t *testing.T) {
	set := compile(t, row{"filter": "this.a > 1"}, row{"enabled": false}, row{}, row{"filter": "matched", "stop": true}, row{})
	e := set.Explain(isolated(input(`{"a":"text"}`)))
	var verdicts []rules.Verdict
	for _, step := range e.Steps {
		verdicts = append(verdicts, step.Verdict)
	}
	assert.Equal(t, []rules.Verdict{rules.Failed, rules.Disabled, rules.Matched, rules.Withheld, rules.Withheld}, verdicts)
	assert.Equal(t, []string{"r3"}, ruleIDs(e.Results))
	assert.Nil(t, e.Err)
	require.Len(t, e.Failures, 1)
}

func TestAnIndexSkipsNoRuleThatWithholdsOthers(t *testing.T) {
	rows := []row{{"filter": "this.a > 1"}}
	for n := range 4 {
		rows = append(rows, row{"filter": fmt.Sprintf("this.n == %d && !matched", n), "stop": true})
	}
	assert.Equal(t, "r1:type", summary(compile(t, append(rows, row{})...), input(`{"a":"text","n":9}`)))
}

func TestOneRulesUseOfTheWorkLimitFailsNoOther(t *testing.T) {
	// A step is 64 bytes of text, so each pass over this one takes some 16,000.
	in := func() *rules.Input { return input(`{"text":"` + strings.Repeat("a", 1<<20) + `"}`) }
	passes := func(n int) row {
		return row{"filter": fmt.Sprintf(`count(1..%d, this.text contains string(#)) == 0`, n), "transform": "{matched: true}"}
	}
	require.Equal(t, "limit", string(failure(t, compile(t, passes(200), passes(201)), in()).Kind), "together they must pass the limit")
	assert.Equal(t, "r1 r2", summary(compile(t, passes(200), passes(201)), in()))
	assert.Equal(t, "r2:limit r1 r3", summary(compile(t, passes(1), passes(400), passes(2)), in()))

	afterMatch := passes(201)
	afterMatch["transform"] = "{matched: matched}"
	assert.Equal(t, []string{`{"matched":true}`, `{"matched":true}`}, values(apply(compile(t, passes(200), afterMatch), isolated(in()))))
}

func TestTheRuleWithTheMostResultsAnswersForTheirLimit(t *testing.T) {
	many := func(n int) row { return row{"explode": fmt.Sprint("1..", n)} }
	assert.Equal(t, "r1:limit r2 r3", summary(compile(t, many(99_999), many(2), row{}), input(`{}`)))
	assert.Equal(t, "r2:limit r1 r3", summary(compile(t, many(2), many(99_999), row{}), input(`{}`)))
	assert.Equal(t, "r1:limit r2", summary(compile(t, many(127), many(2)), input(strings.Repeat("1", 1<<20))))
}

func TestAnIsolatedRecordWithNoRoomLeavesNothing(t *testing.T) {
	in := isolated(input(`{"a":"text"}`))
	in.Room = &rules.Room{Bytes: 1, MayExceed: func() bool { return false }}
	assert.Empty(t, apply(compile(t, row{"filter": "this.a > 1"}, row{}), in))
	assert.True(t, in.Room.Refused())
}
