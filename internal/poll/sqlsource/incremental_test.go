package sqlsource_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/poll/cursor"
	"github.com/sluice/sluice/internal/poll/polltest"
	"github.com/sluice/sluice/internal/poll/sqlsource"
	"github.com/sluice/sluice/internal/record"
)

// resumed gives a new reader that goes on from the stored form of a row's position, as after a restart.
func resumed(t *testing.T, db *polltest.Database, text, row string, columns ...string) *sqlsource.Incremental {
	t.Helper()
	reader := hasty(t, db, text, columns...)
	position, err := reader.Columns().After([]byte(row))
	require.NoError(t, err)
	id := cursor.Identity{Columns: columns}
	position, err = id.Decode(id.Encode(position))
	require.NoError(t, err)
	reader.Seek(position)
	return reader
}

// pinCursorType checks that a restart after any row gives just the later ones. The literals ascend.
func pinCursorType(t *testing.T, db *polltest.Database, exec func(...string), declared string, literals ...string) {
	t.Helper()
	exec("DROP TABLE IF EXISTS t", "CREATE TABLE t (id INT, c "+declared+" NOT NULL UNIQUE)")
	var want []string
	for i, literal := range literals {
		exec(fmt.Sprintf("INSERT INTO t VALUES (%d, %s)", i, literal))
		want = append(want, strconv.Itoa(i))
	}
	cursors := [][]string{{"c"}, {"c", "id"}}
	if declared == "DATE" { // A day is too coarse to be followed by another column.
		cursors = cursors[:1]
	}
	for _, columns := range cursors {
		rows := read(t, hasty(t, db, "SELECT * FROM t", columns...))
		require.Equal(t, want, polltest.Column(t, "id", rows), declared)
		for i, row := range rows {
			reader := resumed(t, db, "SELECT * FROM t", row, columns...)
			assert.Equal(t, strings.Join(want[i+1:], " "), ids(t, reader), "%s after %s", declared, row)
			reader.Close()
		}
	}
}

func TestEachSQLiteCursorTypeResumesExactly(t *testing.T) {
	db := polltest.SQLite(t)
	pinCursorType(t, db, db.Exec, "INTEGER", "-5", "0", "9007199254740992", "9007199254740993")
	pinCursorType(t, db, db.Exec, "REAL", "0.1", "0.30000000000000004", "1", "1e300")
	pinCursorType(t, db, db.Exec, "DATETIME", "'1969-12-31 23:59:59'", "'1970-01-01 00:00:00'", "'1970-01-01 00:00:00.100'")
	pinCursorType(t, db, db.Exec, "TEXT COLLATE NOCASE", "''", "'10'", "'9'", "'<a>'", "'a'", "'B'", "'c'")
	pinCursorType(t, db, db.Exec, "BLOB", "x'00'", "x'0000'", "x'ff'")
}

func TestARestartAfterAnyRowGivesTheRest(t *testing.T) {
	onEach(t, func(t *testing.T, db *polltest.Database) {
		const count = 12_000 // three pages, with long runs of one value across their ends
		db.Exec("CREATE TABLE t (a INT NOT NULL, b INT NOT NULL, id INT NOT NULL, PRIMARY KEY (a, b, id))",
			"INSERT INTO t SELECT n % 3, n % 7, n FROM "+polltest.Numbers(count))
		want := read(t, query(t, db, "SELECT * FROM t ORDER BY a, b, id"))
		require.Len(t, want, count)
		require.Equal(t, want, read(t, hasty(t, db, "SELECT * FROM t", "a", "b", "id")))
		random := rand.New(rand.NewPCG(5, 6))
		for range 5 {
			at := random.IntN(count - 1)
			require.Equal(t, want[at+1:], read(t, resumed(t, db, "SELECT * FROM t", want[at], "a", "b", "id")))
		}
	})
}

func TestLargeRowsComeInSmallPages(t *testing.T) {
	onEach(t, func(t *testing.T, db *polltest.Database) {
		db.Exec("CREATE TABLE t (id INT PRIMARY KEY)", "INSERT INTO t SELECT n FROM "+polltest.Numbers(7))
		large := db.Pick("REPEAT('x', 3000000)", "repeat('x', 3000000)", "hex(zeroblob(1500000))")
		assert.Equal(t, "1 2 3 4 5 6 7", ids(t, hasty(t, db, "SELECT id, "+large+" AS body FROM t", "id")))
	})
}

func TestAnyReasonableSelectServes(t *testing.T) {
	onEach(t, func(t *testing.T, db *polltest.Database) {
		db.Exec("CREATE TABLE t (id INT, user_id INT)", "CREATE TABLE users (id INT, name TEXT)",
			"INSERT INTO t VALUES (2, 1), (1, 1), (3, 9)", "INSERT INTO users VALUES (1, 'Ada')",
			"CREATE VIEW joined AS SELECT t.id, name FROM t JOIN users ON users.id = user_id")
		for _, text := range []string{
			"\ufeffSELECT * FROM joined ;\r\n",
			"SELECT * FROM t WHERE id = 1 OR id = 2 -- why not? it's fine",
			"WITH few AS (SELECT * FROM t WHERE id < 3) SELECT * FROM few",
			"SELECT id FROM t WHERE id = 2 UNION ALL SELECT id FROM users",
			"SELECT id, count(*) AS n FROM joined GROUP BY id ORDER BY id DESC",
		} {
			assert.Equal(t, "1 2", ids(t, hasty(t, db, text, "ID")), text)
		}
		odd := "SELECT id, id AS " + db.Pick("`order \"by``?`", "\"order \"\"by`?\"", "\"order \"\"by`?\"") + " FROM joined"
		assert.Equal(t, "1 2", ids(t, hasty(t, db, odd, "order \"by`?")))
	})
}

func TestACursorThatIsNotUniqueIsRefusedAndSkipsNothing(t *testing.T) {
	onEach(t, func(t *testing.T, db *polltest.Database) {
		db.Exec("CREATE TABLE t (id INT, stamp INT)", "INSERT INTO t SELECT n, n FROM "+polltest.Numbers(600))
		for _, twin := range []int{1, 498, 499, 500, 501, 600} { // around the end of the first page
			db.Exec("DELETE FROM t WHERE id = 0", fmt.Sprintf("INSERT INTO t VALUES (0, %d)", twin))
			reader := hasty(t, db, "SELECT * FROM t", "stamp")
			before, err := polltest.Once(t.Context(), polltest.Poller(reader))
			require.ErrorContains(t, err, "the cursor [stamp] is not unique", twin)
			require.Less(t, len(before), twin)

			db.Exec("UPDATE t SET stamp = 601 WHERE id = 0")
			require.Len(t, append(before, read(t, reader)...), 601)

			db.Exec("INSERT INTO t VALUES (0, 601)")
			require.ErrorContains(t, failure(t, reader), "not unique", "a twin of the last row, come later")
		}
	})
}

func TestValuesThatOnlyTheDatabaseFindsEqualAreNotUnique(t *testing.T) {
	onEach(t, func(t *testing.T, db *polltest.Database) {
		db.Exec("CREATE TABLE t (id "+db.Pick("VARCHAR(9)", "NUMERIC", "TEXT COLLATE NOCASE")+")",
			"INSERT INTO t VALUES "+db.Pick("('a'), ('A')", "(1.0), (1.00)", "('a'), ('A')"))
		assert.ErrorContains(t, failure(t, hasty(t, db, "SELECT * FROM t", "id")), "not unique")
		assert.ErrorContains(t, hasty(t, db, "SELECT * FROM t", "id").Check(t.Context()), "not unique")
	})
}

func TestANullInTheCursorIsReportedAndSkipsNothing(t *testing.T) {
	onEach(t, func(t *testing.T, db *polltest.Database) {
		db.Exec("CREATE TABLE t (id INT, a INT, b INT)")
		for _, null := range []string{"NULL, 5", "1, NULL", "2, NULL", "3, NULL", "4, NULL"} {
			db.Exec("DELETE FROM t", "INSERT INTO t VALUES (1, 1, 1)")
			reader := hasty(t, db, "SELECT * FROM t", "a", "b")
			require.Equal(t, "1", ids(t, reader))
			db.Exec("INSERT INTO t VALUES (2, 3, 3), (3, " + null + ")")
			require.ErrorContains(t, failure(t, reader), "a row has NULL in the cursor's", null)
			db.Exec("UPDATE t SET a = 2, b = 2 WHERE id = 3")
			require.Equal(t, "3 2", ids(t, reader))
		}
	})
}

func TestACursorStartsWhereItIsTold(t *testing.T) {
	onEach(t, func(t *testing.T, db *polltest.Database) {
		db.Exec("CREATE TABLE t (id INT)")
		reader := hasty(t, db, "SELECT * FROM t", "id")
		resolve := func(start cursor.Start) string {
			position, err := reader.Resolve(t.Context(), start)
			require.NoError(t, err)
			return fmt.Sprintf("%s", position)
		}
		assert.Equal(t, "[]", resolve(cursor.Start{Latest: true}))
		db.Exec("INSERT INTO t VALUES (-5), (0), (7)")
		assert.Equal(t, "[7]", resolve(cursor.Start{Latest: true}))
		assert.Equal(t, "[]", resolve(cursor.Start{}))
		assert.Equal(t, "[3]", resolve(cursor.Start{After: cursor.Position{json.RawMessage("3")}}))
		if db.Driver != "sqlite" {
			_, err := reader.Resolve(t.Context(), cursor.Start{After: cursor.Position{json.RawMessage(`"seven"`)}})
			assert.ErrorContains(t, err, `the cursor's value for "id" is not a whole number`)
		}
	})
}

func TestAFullPipelineHoldsNoLock(t *testing.T) {
	onEach(t, func(t *testing.T, db *polltest.Database) {
		db.Exec("CREATE TABLE t (id INT PRIMARY KEY)", "INSERT INTO t SELECT n FROM "+polltest.Numbers(30_000))
		delivered := 0
		_, err := polltest.Poller(hasty(t, db, "SELECT id FROM t", "id")).Once(t.Context(), func(_ context.Context, rows []*record.Entry) (err error) {
			if delivered == 0 {
				_, err = db.Pool.Exec("ALTER TABLE t ADD COLUMN more INT") // it waits for every reader
			}
			delivered += len(rows)
			return err
		})
		require.NoError(t, err)
		assert.Equal(t, 30_000, delivered)
	})
}
