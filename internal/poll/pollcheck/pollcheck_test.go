package pollcheck_test

import (
	"fmt"
	"testing"

	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/configfile"
	"github.com/sluice/sluice/internal/poll/pollcheck"
	"github.com/sluice/sluice/internal/poll/polltest"
)

func TestEachFaultComesWithItsRemedy(t *testing.T) {
	db := polltest.SQLite(t)
	db.Exec("CREATE TABLE t (id INT, day INT)", "INSERT INTO t VALUES (1, 1), (2, 1)")
	for _, c := range []struct{ dsn, fields, cause, remedy string }{
		{db.DSN, "query: SELECT * FROM t", "", ""},
		{db.DSN, "query: SELECT * FROM t, cursor: {columns: [id], commit_with: out}", "", ""},
		{db.DSN + "x", "query: SELECT * FROM t", "cannot connect", "check that the server runs"},
		{db.DSN, "query: SELECT * FROM typo", "no such table: typo", "correct the input's fields"},
		{db.DSN, "query: SELECT * FROM t, cursor: {columns: [day], commit_with: out}", "is not unique", "add the primary key"},
		{db.DSN + "?mode=ro", "query: SELECT * FROM t, cursor: {columns: [id], commit_with: out}", "read-only", "cursor.delay"},
	} {
		config, err := configfile.Parse("job.yaml", fmt.Appendf(nil, "input: {label: a, sql_poll: {driver: sqlite, dsn: %q, %s}}", c.dsn, c.fields))
		require.NoError(t, err)
		fault := pollcheck.Check(t.Context(), pollcheck.Inputs(config)[0])
		if c.cause == "" {
			assert.Nil(t, fault, c.fields)
		} else if assert.NotNil(t, fault, c.fields) {
			assert.Contains(t, fault.Cause, c.cause)
			assert.Contains(t, fault.Remedy, c.remedy)
		}
	}
}
