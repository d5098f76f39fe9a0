//go:build real

package sqlsource_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/poll/polltest"
	"github.com/sluice/sluice/internal/record"
)

func TestALargeJSONValueIsSortedWhateverThePlan(t *testing.T) {
	on(t, mysqlDatabases, func(t *testing.T, db *polltest.Database) {
		db.Exec("CREATE TABLE t (id INT PRIMARY KEY, at DATETIME NOT NULL, doc JSON, INDEX by_update (at, id))",
			"INSERT INTO t SELECT n, '2026-01-01', '{}' FROM "+polltest.Numbers(300))
		for _, size := range []int{400_000, 6_000_000} {
			db.Exec(fmt.Sprintf("UPDATE t SET doc = JSON_ARRAY(REPEAT('x', %d)) WHERE id = 150", size))
			assert.Len(t, read(t, hasty(t, db, "SELECT * FROM t", "at", "id")), 300)
			assert.Len(t, read(t, hasty(t, db, "SELECT * FROM t IGNORE INDEX (by_update)", "at", "id")), 300)
			assert.Len(t, read(t, query(t, db, "SELECT * FROM t ORDER BY at DESC, id")), 300)
		}
	})
}

// metered gives the database behind a proxy, and the count of the bytes that the server has sent through it.
func metered(t *testing.T, db *polltest.Database) (*polltest.Database, *byteCount) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	sent := new(byteCount)
	relay := func(client net.Conn) {
		defer client.Close()
		server, err := net.Dial("tcp", db.Addr)
		if err != nil {
			return
		}
		_ = server.(*net.TCPConn).SetReadBuffer(1 << 20) // Otherwise the count would depend on the system's buffers.
		go func() {
			defer server.Close()
			_, _ = io.Copy(server, client)
		}()
		_, _ = io.Copy(client, io.TeeReader(server, sent))
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client)
		}
	}()
	return db.Through(listener.Addr().String()), sent
}

type byteCount struct{ atomic.Int64 }

func (c *byteCount) Write(data []byte) (int, error) {
	c.Add(int64(len(data)))
	return len(data), nil
}

func TestLargeRowsCrossTheNetworkAboutOnce(t *testing.T) {
	onServers(t, func(t *testing.T, db *polltest.Database) {
		const large, size = 120, 900_000
		for _, small := range []int{0, 1000} { // Small rows first make the page grow.
			db.Exec("DROP TABLE IF EXISTS t", "CREATE TABLE t (id INT PRIMARY KEY, size INT)",
				fmt.Sprintf("INSERT INTO t SELECT n, CASE WHEN n > %d THEN %d ELSE 1 END FROM %s", small, size, polltest.Numbers(small+large)))
			through, sent := metered(t, db)
			delivered := 0
			reader := hasty(t, through, "SELECT id, REPEAT('x', size) AS body FROM t", "id")
			_, err := polltest.Poller(reader).Once(t.Context(), func(_ context.Context, rows []*record.Entry) error {
				for _, row := range rows {
					delivered++
					assert.Contains(t, string(row.Value[:12]), fmt.Sprintf(`:%d,`, delivered))
				}
				return nil
			})
			require.NoError(t, err)
			assert.Equal(t, small+large, delivered)
			times := float64(sent.Load()) / (large * size)
			t.Logf("after %d small rows: %.2f times", small, times)
			assert.Less(t, times, 1.7)
		}
	})
}

func TestALargeRowAtThePagesEndHidesNoTwin(t *testing.T) {
	onServers(t, func(t *testing.T, db *polltest.Database) {
		db.Exec("CREATE TABLE t (id INT)", "INSERT INTO t VALUES (1), (2), (2), (3)")
		assert.ErrorContains(t, failure(t, hasty(t, db, "SELECT id, REPEAT('x', 4500000) AS body FROM t", "id")), "not unique")
	})
}
