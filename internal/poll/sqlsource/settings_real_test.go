//go:build real

package sqlsource_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/poll/polltest"
	"github.com/sluice/sluice/tests/servers"
)

func TestPostgresSettingsInTheDSNAreHonoured(t *testing.T) {
	t.Parallel()
	db := polltest.Postgres(t)
	const text = `SELECT '01/02/2024'::date AS d, ARRAY['01/02/2024'::date] AS l, interval '1 day' AS i, ARRAY['\x00ff'::bytea] AS b,
		'2024-01-01 23:00Z'::timestamptz::date AS local`
	for _, options := range []string{
		"&datestyle=German&intervalstyle=iso_8601&bytea_output=escape&timezone=Asia/Tokyo",
		"&options=-c%20DateStyle%3DISO,DMY%20-c%20IntervalStyle%3Diso_8601%20-c%20bytea_output%3Descape%20-c%20timezone%3DAsia/Tokyo",
	} {
		own := *db
		own.DSN += options
		assert.Equal(t, []string{`{"d":"2024-02-01","l":["2024-02-01"],"i":"P1D","b":["AP8="],"local":"2024-01-02"}`}, read(t, query(t, &own, text)), options)
	}
}

func TestAMySQLCollationInTheDSNIsHonoured(t *testing.T) {
	on(t, mysqlDatabases, func(t *testing.T, db *polltest.Database) {
		db.DSN += "?charset=utf8&collation=utf8_bin&net_write_timeout=77"
		assert.Equal(t, []string{`{"same":0,"face":"😀","wait":77}`}, read(t, query(t, db, "SELECT 'a' = 'A' AS same, '😀' AS face, @@net_write_timeout AS wait")))
	})
}

func TestAServersDefaultsChangeNoRow(t *testing.T) {
	t.Parallel()
	server, admin, err := servers.MariaDB.Start()
	require.NoError(t, err)
	t.Cleanup(server.Close)
	db := polltest.MySQLAt(t, admin)
	db.Exec("CREATE TABLE t (id CHAR(3) PRIMARY KEY)", "INSERT INTO t VALUES (''), ('a'), ('b')",
		"SET GLOBAL sql_select_limit = 2, GLOBAL sql_mode = 'PAD_CHAR_TO_FULL_LENGTH,EMPTY_STRING_IS_NULL', GLOBAL tx_isolation = 'READ-UNCOMMITTED'")
	db.Session("BEGIN", "INSERT INTO t VALUES ('0')")
	assert.Equal(t, `"" "a" "b"`, ids(t, query(t, db, "SELECT * FROM t")))
	assert.Equal(t, `"a" "b"`, ids(t, resumed(t, db, "SELECT * FROM t", `{"id":""}`, "id")))
}

func TestACursorStoredWithItsPaddingGoesOn(t *testing.T) {
	t.Parallel()
	db := polltest.Postgres(t)
	db.Exec("CREATE TABLE t (id CHAR(6) PRIMARY KEY)", "INSERT INTO t VALUES ('AB1'), ('AB12'), ('AB123')")
	assert.Equal(t, `"AB123"`, ids(t, resumed(t, db, "SELECT * FROM t", `{"id":"AB12  "}`, "id")))
}
