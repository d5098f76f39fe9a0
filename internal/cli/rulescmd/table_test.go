package rulescmd_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/internal/poll/polltest"
	"github.com/sluice/sluice/tests/harness"
)

const (
	rulesTable = `CREATE TABLE rules (id VARCHAR(64) PRIMARY KEY, source_topic TEXT, explode TEXT, vars TEXT, filter TEXT, transform TEXT,
		target_topic TEXT, target_key TEXT, target_headers TEXT, priority INT NOT NULL DEFAULT 0, stop BOOLEAN NOT NULL DEFAULT FALSE,
		enabled BOOLEAN NOT NULL DEFAULT TRUE, owner VARCHAR(20))`
	twoRules = `INSERT INTO rules (id, source_topic, filter, target_topic, owner) VALUES
		('big', 'events', 'this.amount > 900', 'alerts', 'ann'), ('clicks', 'events', 'this.type == "click"', 'alerts', 'bob')`
)

// team is a job's config, with its table of rules and its topics.
type team struct {
	*polltest.Database
	t      *testing.T
	kafka  *harness.Kafka
	config string
}

func newTeam(t *testing.T) *team {
	t.Parallel()
	return teamOn(t, polltest.SQLite(t), "SELECT * FROM rules", rulesTable, twoRules)
}

func teamOn(t *testing.T, db *polltest.Database, query string, statements ...string) *team {
	db.Exec(statements...)
	k := harness.FakeKafka(t)
	require.NoError(t, k.Create(t.Context(), 1, nil, "events", "alerts"))
	for _, value := range []string{click, heartbeat, purchase} {
		k.Send(&kgo.Record{Topic: "events", Value: []byte(value)})
	}
	return &team{db, t, k, file(t, "etl.yaml", fmt.Sprintf(`
input: { kafka_txn: { seed_brokers: [ %[1]q ], topics: [ events ], consumer_group: etl } }
pipeline: { processors: [ rules: { source: { sql_poll: { driver: %[2]s, dsn: %[3]q, query: %[4]q, snapshot: true, interval: 100ms } } } ] }
output: { kafka_txn: { seed_brokers: [ %[1]q ], transactional_id: etl } }
`, k.Brokers, db.Driver, db.DSN, query))}
}

var warningLine = regexp.MustCompile(`(?m)^warning: .*\n`)

// export gives the path of an exported file, without any warnings.
func (m *team) export(flags ...string) string {
	out := mustRun(m.t, "", append(append([]string{"export"}, flags...), m.config)...)
	return file(m.t, "rules.yaml", warningLine.ReplaceAllString(out, ""))
}

func (m *team) write(command, operand string, flags ...string) (string, int) {
	return run(m.t, "", append(append([]string{command, "--table", "rules"}, flags...), m.config, operand)...)
}

func (m *team) apply(path string, flags ...string) string {
	m.t.Helper()
	out, code := m.write("apply", path, flags...)
	require.Zero(m.t, code, out)
	return out
}

// refuses expects apply to fail with that cause, and to leave the table and the file as they were.
func (m *team) refuses(cause, path string, flags ...string) string {
	m.t.Helper()
	rows, text := m.rows("SELECT * FROM rules ORDER BY 1, 2"), contents(m.t, path)
	out, code := m.write("apply", path, flags...)
	require.Equal(m.t, 1, code, out)
	require.Contains(m.t, out, cause)
	require.Equal(m.t, rows, m.rows("SELECT * FROM rules ORDER BY 1, 2"))
	require.Equal(m.t, text, contents(m.t, path))
	return out
}

// rows gives each row of a query as its values, joined by |.
func (m *team) rows(query string) (all []string) {
	rows, err := m.Pool.Query(query)
	require.NoError(m.t, err)
	defer rows.Close()
	columns, err := rows.Columns()
	require.NoError(m.t, err)
	for rows.Next() {
		targets, values := make([]any, len(columns)), make([]string, len(columns))
		for i := range targets {
			targets[i] = new(*string)
		}
		require.NoError(m.t, rows.Scan(targets...))
		for i, target := range targets {
			values[i] = "NULL"
			if text := *target.(**string); text != nil {
				values[i] = *text
			}
		}
		all = append(all, strings.Join(values, "|"))
	}
	require.NoError(m.t, rows.Err())
	return all
}

func (m *team) expect(query string, rows ...string) {
	m.t.Helper()
	require.Equal(m.t, rows, m.rows(query))
}

func (m *team) expectFilters(rows ...string) {
	m.t.Helper()
	m.expect("SELECT id, filter FROM rules ORDER BY id", rows...)
}

func (m *team) yaml(text ...string) string { return file(m.t, "rules.yaml", lines(text...)) }

func contents(t testing.TB, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func edit(t testing.TB, path, old, replacement string) {
	t.Helper()
	text := contents(t, path)
	require.Contains(t, text, old)
	require.NoError(t, os.WriteFile(path, []byte(strings.Replace(text, old, replacement, 1)), 0o600))
}
