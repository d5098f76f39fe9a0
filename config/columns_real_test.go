//go:build real

package config_test

import (
	"database/sql"
	"fmt"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/tests/harness"
)

func TestRulesAsMySQLStoresThem(t *testing.T) {
	dsn, err := mysql.ParseDSN(harness.Env(t, "SLUICE_TEST_MYSQL"))
	require.NoError(t, err)
	dsn.MultiStatements = true
	db, err := sql.Open("mysql", dsn.FormatDSN())
	require.NoError(t, err)
	defer db.Close()
	dsn.DBName, dsn.MultiStatements = harness.Unique(), false
	defer db.Exec("DROP DATABASE " + dsn.DBName) //nolint:errcheck // the server is a scratch one

	for _, c := range []struct{ change, columns, want string }{
		{"UPDATE rules SET transform = 'regexReplace(raw, `\\d{11}`, \"*\")'", "*", "lost a backslash"},
		{"UPDATE rules SET transform = 'regexReplace(raw, `\\\\d{11}`, \"*\")'", "*", "2 rules, 0 disabled"},
		{"ALTER TABLE rules ADD deleted_at DATETIME(3); UPDATE rules SET deleted_at = NOW() WHERE id = 'big'", "*", "2 rules, 1 disabled"},
		{"ALTER TABLE rules ADD expire_time TIMESTAMP DEFAULT NOW()", "*", "a rule has no schedule"},
		{"ALTER TABLE rules MODIFY target_topic VARBINARY(255)", "*", "CAST(target_topic AS CHAR)"},
		{"ALTER TABLE rules MODIFY filter BLOB", "*", "CAST(filter AS CHAR)"},
		{"ALTER TABLE rules MODIFY filter BLOB", "id, CAST(filter AS CHAR) AS filter", "2 rules, 0 disabled"},
		{`ALTER TABLE rules MODIFY vars JSON; UPDATE rules SET vars = '{"a": 1}'`, "*", "CAST(vars AS CHAR)"},
		{`ALTER TABLE rules MODIFY vars JSON; UPDATE rules SET vars = '{"a": 1}'`, "id, CAST(vars AS CHAR) AS vars", "2 rules, 0 disabled"},
	} {
		_, err = db.Exec(fmt.Sprintf("DROP DATABASE IF EXISTS %s; CREATE DATABASE %[1]s; USE %[1]s; %s %s", dsn.DBName, config.RulesSQL, c.change))
		require.NoError(t, err)
		const text = "pipeline: {processors: [rules: {source: {sql_poll: {driver: mysql, dsn: %q, query: %q, snapshot: true}}}]}"
		job := harness.File(t, "job.yaml", fmt.Sprintf(text, dsn.FormatDSN(), "SELECT "+c.columns+" FROM rules"))
		output, _ := harness.Command(t, []string{"rules", "check", job})
		assert.Contains(t, output, c.want, c.change)
	}
}
