package sql_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/poll/dberr"
	"github.com/sluice/sluice/internal/sql"
)

func openSQLite(t *testing.T, dsn string) *sql.Session {
	t.Helper()
	session, err := sql.NewSession(sql.SQLite, dsn)
	require.NoError(t, err)
	t.Cleanup(session.Close)
	return session
}

// createSQLite makes a database file, runs statements in it, and gives its path.
func createSQLite(t *testing.T, statements string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "test.db")
	session := openSQLite(t, path+"?mode=rwc")
	require.NoError(t, session.Use(t.Context(), func() error {
		_, err := session.Conn.ExecContext(t.Context(), statements)
		return err
	}))
	return path
}

func read(t *testing.T, session *sql.Session, query string) (rows []string, err error) {
	err = session.Use(t.Context(), func() error {
		_, err := session.Scan(t.Context(), query, nil, func(row *sql.Row) error {
			rows = append(rows, string(row.JSON))
			return nil
		})
		return err
	})
	return rows, err
}

func TestAMissingSQLiteFileIsNotCreated(t *testing.T) {
	path := filepath.Join(t.TempDir(), "typo #1 100%.db")
	rows, err := read(t, openSQLite(t, path), "SELECT 1")
	assert.ErrorIs(t, err, dberr.ErrUnreachable)
	assert.Empty(t, rows)
	assert.NoFileExists(t, path)

	require.NoError(t, os.WriteFile(path, nil, 0o600))
	rows, err = read(t, openSQLite(t, path), "SELECT 1 AS id")
	require.NoError(t, err)
	assert.Equal(t, []string{`{"id":1}`}, rows)
}

func TestAnSQLiteFileThatIsReplacedIsReadAnew(t *testing.T) {
	const query = "SELECT * FROM t ORDER BY at DESC"
	old := createSQLite(t, "CREATE TABLE t (id INT, at DATE)")
	fresh := createSQLite(t, "CREATE TABLE t (id INT, at DATE); INSERT INTO t VALUES (1, '2026-01-01'), (2, '2026-01-02')")
	session := openSQLite(t, old)
	rows, err := read(t, session, query)
	require.NoError(t, err)
	require.Empty(t, rows)

	require.NoError(t, os.Rename(fresh, old))
	rows, err = read(t, session, query)
	require.NoError(t, err)
	assert.Equal(t, []string{`{"id":2,"at":"2026-01-02"}`, `{"id":1,"at":"2026-01-01"}`}, rows)
}

func TestABrokenDSNIsNotShown(t *testing.T) {
	for driver, dsns := range map[string][]string{
		"mysql": {"etl:hun/ter2@tcp(db)", "mysql://etl:hunter2@db/shop", "mysql://etl:hunter2@tcp(db)/shop", "etl:hunter2/shop", "etl:hunter2@tcp(db)/shop?timeout=x"},
		"postgres": {
			"postgres://etl:hunter2@db:port/shop", "postgres://etl:12/ter2@db/shop", "postgres://etl:hun@ter2@db/shop", "postgres://etl:12#ter2@db/shop",
			"password = hunter2 port=x", `password='hun\'ter2`,
			"etl:hunter2@tcp(db)/shop?tls=true", "jdbc:postgresql://db/shop?user=etl&password=hunter2", "postgresql+psycopg://etl:hunter2@db/shop?sslmode=require",
		},
	} {
		for _, dsn := range dsns {
			_, err := sql.NewSession(driver, dsn)
			require.ErrorContains(t, err, "dsn cannot be read", dsn)
			assert.NotContains(t, err.Error(), "ter2")
		}
	}
}
