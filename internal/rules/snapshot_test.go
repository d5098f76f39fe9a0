package rules_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/rules"
)

func TestTheVersionFollowsTheRulesAndNotTheirSpelling(t *testing.T) {
	version := func(snapshot string) string { return must(rules.Compile([]byte(snapshot), env)).Version() }
	first := version(`[{"id":1,"filter":"true"},{"id":2}]`)
	assert.Equal(t, "23b19a77574a", first, "replicas of different releases must agree")
	assert.Equal(t, first, version(`[{"ID":"2","enabled":"Y","updated_at":5}, {"id":1,"filter":true}]`))
	assert.NotEqual(t, first, version(`[{"id":1,"filter":"true"},{"id":2,"enabled":0}]`))
}

func TestRulesThatAreAllDisabledDropEverything(t *testing.T) {
	set := compile(t, row{"source_topic": "events", "enabled": false})
	assert.True(t, set.Names("events"))
	assert.Empty(t, apply(set, input("{}")))
}

func TestNeitherRulesNorATableKeepTheirSnapshot(t *testing.T) {
	rows, cities := snapshot(row{"transform": `{name: lookup("cities", "a").name}`, "target_topic": "t"}), []byte(`[{"id":"a","name":"b"}]`)
	set, in := must(rules.Compile(rows, env)), input("")
	in.Tables = rules.Tables{"cities": must(rules.LoadTable(cities, "id"))}
	clear(rows)
	clear(cities)
	result := apply(set, in)[0]
	assert.Equal(t, []string{"r1", "t", `{"name":"b"}`}, []string{result.Rule, result.Target, string(result.Value)})
}

func TestARunnerSeesTheTableThatComesWithEachRecord(t *testing.T) {
	runner, in := compile(t, row{"transform": `[lookup("cities", this)]`}).NewRunner(), input(`7`)
	for rows, want := range map[string]string{
		`[]`:                                `[null]`,
		`[{"id":"7","v":1.50}]`:             `[{"id":"7","v":1.50}]`,
		`[{"id":"07"},{"id":7.00}]`:         `[{"id":7.00}]`,
		"\ufeff[{}, {\"ID\": 7, \"v\": 2}]": `[{"ID":7,"v":2}]`,
	} {
		in.Tables = rules.Tables{"cities": must(rules.LoadTable([]byte(rows), "id"))}
		assert.Equal(t, []string{want}, values(runner.Apply(nil, in)), rows)
	}
}

func TestABadTableIsToldWhyWithoutItsValues(t *testing.T) {
	for rows, want := range map[string]string{
		`[{"id":1},{"id":2},{"id":"1"}]`: "row 3: an earlier row has the same id",
		`[{"id":1},{"id":1.0}]`:          "row 2: an earlier row has the same id",
		`[{"id":1},{"sku":2}]`:           `row 2: the row has no key column "id"`,
		`[{"id":null,"v":1}]`:            `row 1: the key "id" must be text or a number, not nil`,
		`[7]`:                            "row 1: a row must be an object, not a number",
		`[{"id":1}`:                      "the table is not a JSON list of rows: cut off at byte 9",
	} {
		_, err := rules.LoadTable([]byte(rows), "id")
		assert.EqualError(t, err, want, rows)
	}
}

func TestALargeTableTakesLittleMoreThanItsOwnSize(t *testing.T) {
	const rows = 100_000
	text, in := tableOf(rows), input("")
	held := heldBy(func() any {
		in.Tables = rules.Tables{"cities": must(rules.LoadTable(text, "id"))}
		return in
	})
	assert.Less(t, held, 1.5*float64(len(text)))
	require.Equal(t, rows, in.Tables["cities"].Len())
	assert.Equal(t, []string{"100000"}, values(apply(compile(t, row{"transform": `count(-9..100009, lookup("cities", #).id == #)`}), in)))
}
