package rulescmd_test

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The recipe's unit tests mock its table, so this one runs its SQL.
func TestTheCookbooksRolloutWidensAndRollsBack(t *testing.T) {
	const recipe = "../../../config/cookbook/staged_rollout"
	dsn := filepath.Join(t.TempDir(), "rules.db")
	t.Setenv("RULES_DRIVER", "sqlite")
	t.Setenv("RULES_DSN", dsn)
	db, err := sql.Open("sqlite", dsn)
	require.NoError(t, err)
	defer db.Close()
	schema, err := os.ReadFile("../../../config/rules.sql")
	require.NoError(t, err)
	_, err = db.Exec(string(schema))
	require.NoError(t, err)

	var visits strings.Builder
	for user := range 1000 {
		fmt.Fprintf(&visits, "{\"user_id\":%d}\n", user)
	}
	script, err := os.ReadFile(recipe + ".sql")
	require.NoError(t, err)
	steps := strings.Split(string(script), ";\n")
	for i, share := range []int{0, 100, 500, 0} {
		_, err = db.Exec(steps[i])
		require.NoError(t, err)
		out := mustRun(t, visits.String(), "try", "--json", "--as", "visits", recipe+".yaml")
		require.Equal(t, 1000, strings.Count(out, `"rule":`), "each record gets exactly one version")
		require.InDelta(t, share, strings.Count(out, `"rule":"v2"`), float64(share)/5)
	}
}
