package sqlsource_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/poll"
	"github.com/sluice/sluice/internal/poll/cursor"
	"github.com/sluice/sluice/internal/poll/polltest"
	"github.com/sluice/sluice/internal/poll/sqlsource"
	"github.com/sluice/sluice/tests/harness"
)

// makers holds, by name, functions that each make a database.
type makers = map[string]func(testing.TB) *polltest.Database

// databases gains the servers under the tag real.
var databases = makers{"sqlite": polltest.SQLite}

func onEach(t *testing.T, test func(*testing.T, *polltest.Database)) { on(t, databases, test) }

func on(t *testing.T, databases makers, test func(*testing.T, *polltest.Database)) {
	t.Parallel()
	for name, create := range databases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, create(t))
		})
	}
}

func query(t testing.TB, db *polltest.Database, text string, args ...any) *sqlsource.Query {
	t.Helper()
	q, err := sqlsource.NewQuery(sqlsource.Config{Driver: db.Driver, DSN: db.DSN, Query: text, Args: func() ([]any, error) { return args, nil }})
	require.NoError(t, err)
	t.Cleanup(q.Close)
	return q
}

// hasty gives a cursor that waits for no writer, for tests that have none.
func hasty(t testing.TB, db *polltest.Database, text string, columns ...string) *sqlsource.Incremental {
	return sqlsource.NewIncremental(query(t, db, text), cursor.Columns(columns), new(time.Duration))
}

func read(t testing.TB, source poll.Source) []string {
	t.Helper()
	rows, err := polltest.Once(t.Context(), polltest.Poller(source))
	require.NoError(t, err)
	return rows
}

func ids(t testing.TB, source poll.Source) string {
	t.Helper()
	return strings.Join(polltest.Column(t, "id", read(t, source)), " ")
}

func failure(t testing.TB, source poll.Source) error {
	t.Helper()
	rows, err := polltest.Once(t.Context(), polltest.Poller(source))
	assert.Empty(t, rows)
	return err
}

// typeCase is a column's type, a literal for it, and the JSON that it must give.
type typeCase struct{ declared, literal, want string }

func pinTypes(t *testing.T, db *polltest.Database, prepare []string, cases []typeCase) {
	var declared, literals, want, nulls []string
	for i, c := range cases {
		declared, literals = append(declared, fmt.Sprintf("c%d %s", i, c.declared)), append(literals, c.literal)
		want, nulls = append(want, fmt.Sprintf(`"c%d":%s`, i, c.want)), append(nulls, fmt.Sprintf(`"c%d":null`, i))
	}
	db.Session(prepare...)(
		"CREATE TABLE t (id INT, "+strings.Join(declared, ", ")+")",
		"INSERT INTO t VALUES (1, "+strings.Join(literals, ", ")+")",
		"INSERT INTO t (id) VALUES (2)",
	)
	for _, source := range []poll.Source{query(t, db, "SELECT * FROM t ORDER BY id"), hasty(t, db, "SELECT * FROM t", "id")} {
		rows := read(t, source)
		require.Len(t, rows, 2)
		for i, c := range cases {
			assert.Equal(t, c.want, polltest.Column(t, fmt.Sprint("c", i), rows)[0], "%s %s", c.declared, c.literal)
		}
		if !t.Failed() {
			assert.Equal(t, []string{`{"id":1,` + strings.Join(want, ",") + "}", `{"id":2,` + strings.Join(nulls, ",") + "}"}, rows)
		}
	}
}

func TestSQLiteValuesArriveAsStored(t *testing.T) {
	pinTypes(t, polltest.SQLite(t), nil, []typeCase{
		{"INTEGER", "-9223372036854775808", "-9223372036854775808"},
		{"INTEGER", "'not a number'", `"not a number"`},
		{"REAL", "0.1", "0.1"},
		{"REAL", "9e999", `"Infinity"`},
		{"DECIMAL(10,2)", "1.50", "1.5"},
		{"BOOLEAN", "true", "1"},
		{"TEXT", `'a"\' || char(10) || '上海😀'`, `"a\"\\\n上海😀"`},
		{"TEXT", "''", `""`},
		{"JSON", `'{"a": 1}'`, `"{\"a\": 1}"`},
		{"BLOB", "x'00ff'", `"AP8="`},
		{"BLOB", "x''", `""`},
		{"", "x'01'", `"AQ=="`},
		{"DATE", "'2024-02-29'", `"2024-02-29"`},
		{"datetime", "'2024-02-29 01:02:03.100'", `"2024-02-29 01:02:03.100"`},
		{"TIMESTAMP", "'2024-02-29T01:02:03+08:00'", `"2024-02-29T01:02:03+08:00"`},
		{"TIMESTAMP", "1700000000", "1700000000"},
	})
}

func TestArgumentsStayValues(t *testing.T) {
	onEach(t, func(t *testing.T, db *polltest.Database) {
		db.Exec("CREATE TABLE t (id INT, name VARCHAR(40))", "INSERT INTO t VALUES (1, 'a'), (2, 'x'' OR ''1''=''1'), (3, 'a')")
		text := "SELECT * FROM t WHERE name = " + db.Pick("?", "$1", "?")
		assert.Equal(t, "2", ids(t, query(t, db, text, "x' OR '1'='1")))
		assert.Equal(t, "1 3", ids(t, sqlsource.NewIncremental(query(t, db, text, "a"), cursor.Columns{"name", "id"}, new(time.Duration))))
	})
}

func TestAWrongQueryNamesItsCause(t *testing.T) {
	onEach(t, func(t *testing.T, db *polltest.Database) {
		db.Exec("CREATE TABLE t (id INT)")
		assert.ErrorContains(t, failure(t, query(t, db, "SELECT * FROM absent")), "absent")
		assert.ErrorContains(t, query(t, db, "SELECT nope FROM t").Check(t.Context()), "nope")
		assert.ErrorContains(t, failure(t, query(t, db, "SELECT id, id FROM t")), `two columns named "id"`)
		assert.ErrorContains(t, failure(t, hasty(t, db, "SELECT * FROM t", "idd")), `the cursor column "idd" is not among the query's columns [id]`)
	})
}

func TestAPollSeesAChangedTable(t *testing.T) {
	onEach(t, func(t *testing.T, db *polltest.Database) {
		db.Exec("CREATE TABLE t (id INT)", "INSERT INTO t VALUES (1)")
		source := query(t, db, "SELECT * FROM t")
		assert.Equal(t, []string{`{"id":1}`}, read(t, source))
		db.Exec("ALTER TABLE t ADD COLUMN more INT") // it would wait if an idle poller held a transaction
		assert.Equal(t, []string{`{"id":1,"more":null}`}, read(t, source))
	})
}

func TestAStopEndsARunningQuery(t *testing.T) {
	onEach(t, func(t *testing.T, db *polltest.Database) {
		endless := db.Pick("SELECT BENCHMARK(1e11, 1 + 1)", "SELECT pg_sleep(1000)",
			"WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n FROM c) SELECT count(*) FROM c")
		running := db.Pick(
			"SELECT count(*) FROM information_schema.processlist WHERE db = DATABASE() AND info LIKE '%SELECT BENCHMARK%' AND id <> CONNECTION_ID()",
			"SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'", "")
		ctx, stop := context.WithCancel(t.Context())
		ended := make(chan error)
		source := query(t, db, endless)
		go func() {
			_, err := polltest.Once(ctx, polltest.Poller(source))
			ended <- err
		}()
		time.Sleep(100 * time.Millisecond)
		if running != "" {
			harness.Eventually(t, "the query to start", func() bool { return db.Count(running) == 1 })
		}
		stop()
		require.Error(t, <-ended)
		if running != "" {
			harness.Eventually(t, "the query to end on the server", func() bool { return db.Count(running) == 0 })
		}
	})
}

func TestTextThatIsNotUTF8FailsThePoll(t *testing.T) {
	err := failure(t, query(t, polltest.SQLite(t), "SELECT CAST(x'e9' AS TEXT) AS name"))
	assert.ErrorContains(t, err, `column "name" cannot be written as JSON, since it holds bytes that are not UTF-8 text`)
}
