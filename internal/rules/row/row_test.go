package row

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryStoreSpellsTheSameRule(t *testing.T) {
	want := []Rule{{ID: "7", SourceTopic: "a", Filter: "true", Transform: "{a: 1,\n b: 2}", Priority: 10, Stop: true}}
	const rest = `"source_topic":"a","filter":"true","transform":"{a: 1,\n b: 2}"}]`
	for store, snapshot := range map[string]string{
		"MySQL":         `[{"id":7,"priority":10,"stop":1,"enabled":0,"vars":null,"updated_at":"2025-03-01 00:00:00","name":"x",` + rest,
		"PostgreSQL":    `[{"id":7,"priority":10.00,"stop":true,"enabled":"f","created_by":"me","version":3,` + rest,
		"BIT as a byte": `[{"id":7,"priority":10,"stop":"\u0001","enabled":"\u0000",` + rest,
		"BIT as Base64": `[{"id":7,"priority":10,"stop":"AQ==","enabled":"AA==",` + rest,
		"Redis":         `[{"id":"7","priority":"10","stop":"1","enabled":"0","explode":"",` + rest,
		"MongoDB":       `[{"_id":{"$oid":"65f0"},"id":7,"priority":1e1,"stop":1.0,"enabled":false,"comment":{"a":[]},` + rest,
		"a saved file": "\ufeff[\r\n {},\r\n " + `{"ID":" 7 "," Priority ":" 10","STOP":"Y","Enabled":" No ","Target_Key":" \t","Update_Time":1,` +
			`"Source_Topic":"a\u00a0","Filter":true,"Transform":"{a: 1,\r\n b: 2}\r\n"},` + "\r\n" + `{"id":"","filter":null}]` + "\r\n",
	} {
		rules, faults := readAll([]byte(snapshot))
		assert.Empty(t, faults, store)
		assert.Equal(t, want, rules, store)
	}
}

func TestRulesRunByPriorityAndThenByID(t *testing.T) {
	rules, faults := readAll([]byte(`[{"id":"b"},{"id":10},{"id":"a10"},{"id":"z","priority":-1},{"id":"2"},{"id":1,"priority":5},{"id":"a9"},{"id":"003"}]`))
	require.Empty(t, faults)
	var ids []string
	for _, r := range rules {
		ids = append(ids, r.ID)
	}
	assert.Equal(t, []string{"z", "2", "003", "10", "a10", "a9", "b", "1"}, ids)
}

func TestABadSnapshotIsToldWhy(t *testing.T) {
	for snapshot, want := range map[string]string{
		``:                                     "the snapshot is not a JSON list of rules: no text at byte 0",
		`[{"id":1},`:                           "the snapshot is not a JSON list of rules: cut off at byte 10",
		`{"id":1}`:                             "the snapshot is not a JSON list of rules: expected a list at byte 0; one message must hold every rule: on a poll input, set snapshot: true",
		`[{"id":1},"x"]`:                       "row 2: a rule must be an object, not text",
		`[{"id":1},{"filter":"true"}]`:         "row 2, id: every rule needs one",
		`[{"id":7},{"id":"7"}]`:                `rule "7", id: rows 1 and 2 have the same one`,
		`[{"id":true}]`:                        "row 1, id: an id must be text or a number, not a bool",
		`[{"id":"a\nb"}]`:                      "row 1, id: an id must be one line of at most 200 bytes",
		`[{"id":1,"filter":"a","Filter":"b"}]`: `rule "1", filter: the column is there twice`,
		`[{"id":1,"filter":"a","filter":"b"}]`: `rule "1": a column is there twice`,
		`[{"id":1,"transform":{"a":"this"}}]`:  `rule "1", transform: the column must hold text, not an object; in YAML, put a value that starts with { or [ in quotes; if the column's type is JSON, cast it to text in the query: CAST(transform AS CHAR) AS transform in MySQL, transform::text in PostgreSQL`,
		`[{"id":1,"enable":0},{"id":2,"enable":null}]`: `rule "1": unknown column "enable"; did you mean enabled?`,
	} {
		_, faults := readAll([]byte(snapshot))
		assert.EqualError(t, faults, want, snapshot)
	}
}
