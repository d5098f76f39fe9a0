package sqlpoll_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	_ "github.com/redpanda-data/benthos/v4/public/components/io"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	_ "github.com/sluice/sluice/inputs/sqlpoll"
	"github.com/sluice/sluice/internal/poll/polltest"
	"github.com/sluice/sluice/tests/harness"
)

func table(t *testing.T) *polltest.Database {
	t.Parallel()
	db := polltest.SQLite(t)
	db.Exec("CREATE TABLE t (id INTEGER PRIMARY KEY AUTOINCREMENT)", "INSERT INTO t VALUES (1), (2)")
	return db
}

func input(db *polltest.Database, label, fields string) string {
	return fmt.Sprintf("{label: %q, sql_poll: {driver: sqlite, dsn: %q, interval: 20ms, %s}}", label, db.DSN, fields)
}

// cached gives a config whose cursor is the file dir/orders.
func cached(db *polltest.Database, dir, query, cursor string) string {
	return fmt.Sprintf("input: %s\ncache_resources: [{label: disk, file: {directory: %q}}]",
		input(db, "orders", fmt.Sprintf("query: %q, cursor: {cache: disk, delay: 0s, %s}", query, cursor)), dir)
}

func awaitCursor(t *testing.T, path, after string) {
	t.Helper()
	harness.Eventually(t, "the cursor to be "+after, func() bool {
		stored, _ := os.ReadFile(path)
		return strings.HasSuffix(string(stored), `"after":`+after+"}")
	})
}

func TestEachPollEmitsRowsOrASnapshot(t *testing.T) {
	db := table(t)
	rows := polltest.Run(t, "input: "+input(db, "", "query: SELECT * FROM t"))
	assert.Equal(t, []string{`{"id":1}`, `{"id":2}`, `{"id":1}`}, rows.Await(3))
	snapshots := polltest.Run(t, "input: "+input(db, "", `query: "SELECT * FROM t WHERE id > ?", args_mapping: "root = [counter() - 1]", snapshot: true`))
	assert.Equal(t, []string{`[{"id":1},{"id":2}]`, `[{"id":2}]`, `[]`}, snapshots.Await(3))
}

func TestATableThatIsNotThereYetIsWaitedFor(t *testing.T) {
	db := table(t)
	stream := polltest.Run(t, "input: "+input(db, "", "query: SELECT * FROM later"))
	stream.AwaitLog("no such table: later")
	db.Exec("CREATE TABLE later AS SELECT 7 AS id")
	assert.Equal(t, []string{`{"id":7}`}, stream.Await(1))
}

func TestARestartGoesOnFromTheCachedCursorEvenWithAnEditedQuery(t *testing.T) {
	db, dir := table(t), t.TempDir()
	first := polltest.Run(t, cached(db, dir, "SELECT * FROM t", "columns: [id]"))
	first.Await(2)
	first.Stop()
	db.Exec("INSERT INTO t VALUES (3)")
	second := polltest.Run(t, cached(db, dir, "SELECT id, 0 AS more FROM t", "columns: [ID], start: [99]"))
	assert.Equal(t, []string{`{"id":3,"more":0}`}, second.Await(1))
}

func TestLatestIsStoredBeforeTheFirstRow(t *testing.T) {
	db, dir := table(t), t.TempDir()
	config := cached(db, dir, "SELECT * FROM t", "columns: [id], start: latest")
	first := polltest.Run(t, config)
	awaitCursor(t, filepath.Join(dir, "orders"), "[2]")
	first.Stop()
	db.Exec("INSERT INTO t VALUES (3)")
	assert.Equal(t, []string{`{"id":3}`}, polltest.Run(t, config).Await(1))
	assert.Empty(t, first.Rows())
}

func TestARunningInputFollowsAMovedCursorAndOutlivesALostOne(t *testing.T) {
	db, dir := table(t), t.TempDir()
	path := filepath.Join(dir, "orders")
	stream := polltest.Run(t, cached(db, dir, "SELECT * FROM t", "columns: [id], start: [1]"))
	awaitCursor(t, path, "[2]")
	require.NoError(t, os.Remove(path))
	awaitCursor(t, path, "[2]")
	require.NoError(t, os.Rename(harness.File(t, "moved", `{"sluice_cursor":1,"columns":["id"],"after":[0]}`), path))
	assert.Equal(t, []string{`{"id":2}`, `{"id":1}`, `{"id":2}`}, stream.Await(3))
}

func TestOtherColumnsThanTheStoredOnesStopTheProcess(t *testing.T) {
	db := table(t)
	dir := filepath.Dir(harness.File(t, "orders", `{"sluice_cursor":1,"columns":["at"],"after":[0]}`))
	stream := polltest.Run(t, cached(db, dir, "SELECT * FROM t", "columns: [id]"))
	stream.AwaitLog("the stored cursor is on the columns [at], but cursor.columns is [id]")
	assert.ErrorContains(t, stream.AwaitFailure(), "sluice cursor set")
	assert.Empty(t, stream.Rows())
}

func TestTwoInputsOnOneCacheHaveACursorEach(t *testing.T) {
	db, dir := table(t), t.TempDir()
	const cursor = ", cursor: {columns: [id], cache: disk, delay: 0s}"
	polltest.Run(t, fmt.Sprintf("input: {broker: {inputs: [%s, %s]}}\ncache_resources: [{label: disk, file: {directory: %q}}]",
		input(db, "few", "query: SELECT * FROM t WHERE id < 2"+cursor), input(db, "all", "query: SELECT * FROM t"+cursor), dir))
	awaitCursor(t, filepath.Join(dir, "few"), "[1]")
	awaitCursor(t, filepath.Join(dir, "all"), "[2]")
}

func TestARefusedBatchComesAgainAndHoldsTheCursorBack(t *testing.T) {
	db, dir := table(t), t.TempDir()
	open := filepath.Join(t.TempDir(), "open")
	stream := polltest.Run(t, cached(db, dir, "SELECT * FROM t", "columns: [id]")+fmt.Sprintf(`
pipeline: {processors: [ {mutation: 'meta open = file(path: %q, no_cache: true)'} ]}`, open))
	stream.AwaitLog("A batch of 2 rows was refused")
	awaitCursor(t, filepath.Join(dir, "orders"), "null")
	require.NoError(t, os.WriteFile(open, nil, 0o600))
	assert.Equal(t, []string{`{"id":1}`, `{"id":2}`}, stream.Await(2))
	awaitCursor(t, filepath.Join(dir, "orders"), "[2]")
}

func TestConfigsThatCannotWorkAreRefused(t *testing.T) {
	db := table(t)
	for fields, want := range map[string]string{
		"cursor: {columns: [id]}":                                   "the cursor needs one place to be stored",
		"cursor: {columns: [id], cache: disk, commit_with: out}":    "the cursor needs one place to be stored",
		"cursor: {columns: [id], cache: typo}":                      `no cache resource has the label "typo"`,
		"cursor: {columns: [id], cache: disk}, snapshot: true":      "cursor and snapshot exclude each other",
		"cursor: {columns: [], cache: disk}":                        "cursor.columns must name one or more columns",
		"cursor: {columns: [id, id], cache: disk}":                  "each of them once",
		"cursor: {columns: [id], cache: disk, start: 5}":            "a list with one value for each of [id]",
		"cursor: {columns: [id], cache: disk, start: [1, 2]}":       "a list with one value for each of [id]",
		"cursor: {columns: [id], cache: disk, start: {a: 1}}":       "a list with one value for each of [id]",
		"cursor: {columns: [id], cache: disk, start: [null]}":       "must be a number, or text in quotes",
		"cursor: {columns: [id], cache: disk, start: [2026-01-01]}": "must be a number, or text in quotes",
		"cursor: {columns: [id], cache: disk, time_zone: Mars}":     "is not the name of a zone",
		"cursor: {columns: [id], cache: disk, delay: -1s}":          "cursor.delay cannot be negative",
		"timeout: 0s": "timeout must be longer than zero",
	} {
		config := "input: " + input(db, "orders", "query: SELECT 1, "+fields) + "\ncache_resources: [{label: disk, memory: {}}]"
		assert.ErrorContains(t, polltest.StartError(t, config), want, fields)
	}
	assert.ErrorContains(t, polltest.StartError(t, "input: "+input(db, "", "query: SELECT 1, cursor: {columns: [id], cache: disk}")), "needs a label")
	db.DSN = " " // as from an empty variable, with which a server's driver would try localhost
	assert.ErrorContains(t, polltest.StartError(t, "input: "+input(db, "", "query: SELECT 1")), "dsn: must not be empty")
}

// The results fill a batch's room many times over.
func TestEveryRowThatPassesDedupeGetsItsResults(t *testing.T) {
	db := table(t)
	db.Exec("WITH RECURSIVE n(id) AS (SELECT 3 UNION ALL SELECT id + 1 FROM n WHERE id < 4000) INSERT INTO t SELECT id FROM n")
	out := filepath.Join(t.TempDir(), "out")
	harness.Run(t, fmt.Sprintf(`input: %s
pipeline:
  processors:
    - dedupe: { cache: seen, key: '${! json("id") }' }
    - rules: { inline: [ { id: fan, explode: 1..10, transform: this.id } ] }
output: { file: { path: %q } }
cache_resources: [ { label: seen, memory: {} } ]
`, input(db, "", "query: SELECT * FROM t"), out))
	harness.Eventually(t, "ten results of each row", func() bool {
		written, _ := os.ReadFile(out)
		return strings.Count(string(written), "\n") == 40_000
	})
}
