//go:build real

package sqlsource_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/poll/cursor"
	"github.com/sluice/sluice/internal/poll/polltest"
	"github.com/sluice/sluice/internal/telemetry"
	"github.com/sluice/sluice/tests/harness"
	"github.com/sluice/sluice/tests/servers"
)

// split plays a pooler that balances reads, for one client: requests that hold the text go to the second server.
func split(t *testing.T, first, second *polltest.Database, text string) *polltest.Database {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	var backends []*pgconn.HijackedConn
	for _, db := range []*polltest.Database{first, second} {
		conn, err := pgconn.Connect(t.Context(), db.DSN)
		require.NoError(t, err)
		backend, err := conn.Hijack()
		require.NoError(t, err)
		t.Cleanup(func() { _ = backend.Conn.Close() })
		backends = append(backends, backend)
	}
	go func() {
		if client, err := listener.Accept(); err == nil {
			_ = listener.Close()
			route(client, backends, text)
		}
	}()
	return first.Through(listener.Addr().String())
}

func route(client net.Conn, backends []*pgconn.HijackedConn, text string) {
	defer client.Close()
	wire := pgproto3.NewBackend(client, client)
	if _, err := wire.ReceiveStartupMessage(); err != nil {
		return
	}
	wire.Send(&pgproto3.AuthenticationOk{})
	for name, value := range backends[0].ParameterStatuses {
		wire.Send(&pgproto3.ParameterStatus{Name: name, Value: value})
	}
	wire.Send(&pgproto3.ReadyForQuery{TxStatus: 'I'})
	_ = wire.Flush()
	for _, backend := range backends {
		go func() { _, _ = io.Copy(client, backend.Conn) }()
	}
	var request []byte
	for {
		message, err := wire.Receive()
		if err != nil {
			return
		}
		request, _ = message.Encode(request)
		switch message.(type) {
		case *pgproto3.Query, *pgproto3.Sync:
			target := backends[0]
			if bytes.Contains(request, []byte(text)) {
				target = backends[1]
			}
			_, _ = target.Conn.Write(request)
			request = nil
		}
	}
}

func TestAPollWhoseStatementsReachSeveralServersIsRefused(t *testing.T) {
	t.Parallel()
	admin := ownServer(t, servers.PostgreSQL)
	for name, text := range map[string]string{"the rows": "sluice_rows", "only the pages": `ORDER BY "id" LIMIT`, "the list of writers": "pg_locks"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			primary, lagging := polltest.Postgres(t), polltest.PostgresAt(t, admin)
			primary.Exec("CREATE TABLE t (id INT)", "INSERT INTO t VALUES (1), (2)")
			lagging.Exec("CREATE TABLE t (id INT)", "INSERT INTO t VALUES (2)")
			assertUnsafe(t, careful(t, split(t, primary, lagging, text), "SELECT * FROM t", "id"), "reach more than one server")
			assert.ErrorContains(t, careful(t, split(t, primary, lagging, text), "SELECT * FROM t", "id").Check(t.Context()), "reach more than one server")
		})
	}
}

// changeServerAfterLists gives a MySQL server another id between a poll's last list of writers and its first page.
func changeServerAfterLists(t *testing.T, db *polltest.Database, lists int) {
	db.Exec("INSERT INTO t () VALUES ()")
	poller := polltest.Poller(careful(t, db, "SELECT * FROM t", "id"))
	poller.Meter = telemetry.NewMeter(func(m *telemetry.Metric) telemetry.Report {
		return func(int64, ...string) {
			if m.Name != "sluice_poll_writer_wait_seconds" { // A list that has no writer reports it once.
				return
			}
			lists--
			if lists == 0 {
				db.Exec("SET GLOBAL server_id = 77")
			}
		}
	})
	rows, err := polltest.Once(t.Context(), poller)
	assert.Empty(t, rows)
	assert.ErrorContains(t, err, "reach more than one server")
}

func TestTheCheckOfTheServerLeavesTheIndexInUse(t *testing.T) {
	on(t, map[string]func(testing.TB) *polltest.Database{"mysql": polltest.MySQL, "mariadb": polltest.MariaDB, "postgres": polltest.Postgres}, func(t *testing.T, db *polltest.Database) {
		db.Exec("CREATE TABLE t (id INT PRIMARY KEY, n INT, note TEXT)", "CREATE INDEX by_n ON t (n, id)",
			"INSERT INTO t SELECT n, n, 'a' FROM "+polltest.Numbers(10_000), db.Pick("ANALYZE TABLE t", "VACUUM ANALYZE", ""))
		before := db.RowsExamined("t")
		reader := careful(t, db, "SELECT * FROM t", "n", "id")
		reader.Seek(cursor.Position{json.RawMessage("9900"), json.RawMessage("9900")})
		require.NoError(t, reader.Check(t.Context()))
		reader.Close()
		harness.Eventually(t, "the reads to be counted", func() bool { return db.RowsExamined("t") >= before+100 })
		assert.Less(t, db.RowsExamined("t")-before, 300)
	})
}

func TestALateCommitIsWaitedForThroughPgBouncer(t *testing.T) {
	t.Parallel()
	db := polltest.PgBouncer(t)
	db.Exec("CREATE TABLE t (id SERIAL)")
	late := db.Session("BEGIN", "INSERT INTO t DEFAULT VALUES")
	db.Exec("INSERT INTO t DEFAULT VALUES")
	assert.Equal(t, "1 2", pollInSteps(t, careful(t, db, "SELECT * FROM t", "id"), func() { late("COMMIT") }))
}
