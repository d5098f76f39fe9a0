package doctorcmd

import (
	"fmt"
	"strings"
	"testing"

	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	_ "github.com/sluice/sluice/inputs/sqlpoll"
	"github.com/sluice/sluice/internal/job"
	"github.com/sluice/sluice/internal/liverules/history"
	"github.com/sluice/sluice/internal/poll/polltest"
	"github.com/sluice/sluice/internal/rules"
	_ "github.com/sluice/sluice/processors/rules"
	"github.com/sluice/sluice/tests/harness"
)

func TestEachFaultComesWithItsRemedy(t *testing.T) {
	db := polltest.SQLite(t)
	db.Exec("CREATE TABLE t (id INT, day INT)", "INSERT INTO t VALUES (1, 1), (2, 1)")
	for _, c := range []struct{ dsn, fields, cause, remedy string }{
		{db.DSN, "query: SELECT * FROM t", "", ""},
		{db.DSN, "query: SELECT * FROM t, cursor: {columns: [id], commit_with: out}", "", ""},
		{db.DSN + "x", "query: SELECT * FROM t", "cannot connect", "Check that the server runs"},
		{db.DSN, "query: SELECT * FROM typo", "no such table: typo", "Correct the input's fields"},
		{db.DSN, "query: SELECT * FROM t, cursor: {columns: [day], commit_with: out}", "is not unique", "Add the primary key"},
		{db.DSN + "?mode=ro", "query: SELECT * FROM t, cursor: {columns: [id], commit_with: out}", "read-only", "cursor.delay"},
	} {
		j, err := job.Parse("job.yaml", fmt.Appendf(nil, "input: {label: a, sql_poll: {driver: sqlite, dsn: %q, %s}}", c.dsn, c.fields))
		require.NoError(t, err)
		var text strings.Builder
		v := visit{job: j, report: &report{Out: &text}, timeout: harness.Patience}
		v.checkStores(t.Context())
		if c.cause == "" {
			assert.Contains(t, text.String(), "it answers, and can be polled", c.fields)
		} else if assert.Equal(t, 1, v.report.Faults, c.fields) {
			finding, remedy, _ := strings.Cut(text.String(), "-> ")
			assert.Contains(t, finding, c.cause)
			assert.Contains(t, remedy, c.remedy)
		}
	}
}

func TestAnEmptyTableOfRulesIsSaidToShutTheGateOfARunningJob(t *testing.T) {
	db := polltest.SQLite(t)
	db.Exec("CREATE TABLE rules (id TEXT)")
	j, err := job.Parse("job.yaml", fmt.Appendf(nil,
		"pipeline: {processors: [rules: {source: {sql_poll: {driver: sqlite, dsn: %q, query: SELECT * FROM rules, snapshot: true}}}]}", db.DSN))
	require.NoError(t, err)
	var text strings.Builder
	v := visit{job: j, report: &report{Out: &text}, timeout: harness.Patience}
	v.checkRules(t.Context())
	assert.Contains(t, text.String(), "the gate is shut, in a running job too")
}

func TestAHeldChangeIsNamedWithWhatItWithdraws(t *testing.T) {
	after := func(set history.Set, snapshot string) history.Set {
		rows, _, err := rules.Check([]byte(snapshot), rules.Env{})
		require.NoError(t, err)
		return set.Next(rows)
	}
	held := after(after(history.Set{}, `[{"id": "old"}]`), `[{"id": "new", "filter": "1 >> 2"}]`).Held
	require.Len(t, held, 1)
	finding, remedy := explainHeld(held[0])
	assert.Equal(t, `the change to new, old is held
it disables or deletes old, whose records fail meanwhile
rule "new", filter at 1:4: unexpected ">"
    1 >> 2
       ^`, finding)
	assert.Contains(t, remedy, "sluice replay")
}
