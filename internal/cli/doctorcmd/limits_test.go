package doctorcmd

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/job"
	"github.com/sluice/sluice/internal/poll/polltest"
	"github.com/sluice/sluice/tests/harness"
)

func TestWhatACursorCanStillMissIsNamed(t *testing.T) {
	db := polltest.SQLite(t)
	db.Exec("CREATE TABLE t (id INT, at TEXT)", "INSERT INTO t VALUES (1, '2026-01-01 00:00:00')")
	for cursor, want := range map[string][]string{
		"": nil,
		"cursor: {commit_with: out, columns: [id]}":            {"sees no delete"},
		"cursor: {commit_with: out, columns: [id], delay: 1m}": {"sees no delete", "cursor.delay (1m0s)"},
		"cursor: {commit_with: out, columns: [at, id]}":        {"sees no delete", "at has no time zone", "Set cursor.time_zone", "before its transaction begins", "BEGIN IMMEDIATE"},
	} {
		j, err := job.Parse("job.yaml", fmt.Appendf(nil, "input: {label: a, sql_poll: {driver: sqlite, dsn: %q, query: SELECT * FROM t, %s}}", db.DSN, cursor))
		require.NoError(t, err)
		var text strings.Builder
		v := visit{job: j, report: &report{Out: &text}, timeout: harness.Patience}
		v.checkStores(t.Context())
		assert.Equal(t, "0 faults, 0 warnings.", v.report.Summary(), text.String())
		limits := strings.Split(text.String(), "\n  limit ")[1:]
		require.Len(t, limits, len(want), text.String())
		for i, limit := range limits {
			assert.Contains(t, limit, want[i])
		}
	}
}
