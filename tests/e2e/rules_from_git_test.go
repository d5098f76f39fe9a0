//go:build real

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/poll/polltest"
	"github.com/sluice/sluice/tests/harness"
)

func TestARuleGoesFromGitToTheRunningJobAndIsRolledBack(t *testing.T) {
	t.Parallel()
	for name, create := range map[string]func(testing.TB) *polltest.Database{"mysql": polltest.MySQL, "postgres": polltest.Postgres} {
		t.Run(name, func(t *testing.T) {
			j, db := newJob(t), create(t)
			db.Exec("CREATE TABLE rules (id VARCHAR(64) PRIMARY KEY, transform TEXT, target_topic TEXT)")
			j.rules = fields{"source": fields{"sql_poll": fields{"driver": db.Driver, "dsn": db.DSN, "query": everyRule, "interval": "200ms", "snapshot": true}}}
			config := harness.File(t, "sluice.yaml", j.config())
			rules := func(wantCode int, command string, args ...string) string {
				out, code := harness.Command(t, append([]string{"rules", command, config}, args...))
				require.Equal(t, wantCode, code, out)
				return out
			}
			file := harness.File(t, "rules.yaml", rules(0, "export"))
			edit := func(old, replacement string) {
				text, err := os.ReadFile(file)
				require.NoError(t, err)
				require.NoError(t, os.WriteFile(file, []byte(strings.Replace(string(text), old, replacement, 1)), 0o600))
			}

			j.feed(`{"n":1}`)
			edit("[]", fmt.Sprintf("- {id: r, transform: '{first: this.n}', target_topic: %s}", j.out))
			rules(0, "apply", file, "--table", "rules")
			j.run()
			j.probe(`{"first":1}`)
			edit("first", "second")
			rules(0, "apply", file, "--table", "rules")
			j.probe(`{"second":1}`)
			require.Contains(t, rules(0, "history", "r"), "  change r\n    - transform: {first: this.n}\n    + transform: {second: this.n}\n")

			db.Exec("UPDATE rules SET transform = '{third: '")
			require.Contains(t, rules(1, "check"), "held: the change to r")
			rules(0, "rollback", "r", "--table", "rules")
			rules(0, "check", "--strict")
			j.probe(`{"second":1}`)
			rules(0, "rollback", "r", "--table", "rules")
			j.probe(`{"first":1}`)
			require.Empty(t, j.Records(j.dead))
		})
	}
}
