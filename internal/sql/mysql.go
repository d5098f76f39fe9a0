package sql

import (
	"context"
	"crypto/rand"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/sluice/sluice/internal/poll/dberr"
)

type mysqlDialect struct{}

func (mysqlDialect) connector(dsn string) (driver.Connector, error) {
	conf, err := mysql.ParseDSN(dsn)
	if err != nil || strings.HasPrefix(conf.Passwd, "//") || !slices.Contains([]string{"tcp", "tcp4", "tcp6", "unix"}, conf.Net) {
		return nil, dberr.BadAddress("dsn", "user:password@tcp(host:3306)/database")
	}
	conf.ParseTime = false // Parsing would turn a zero date into year 1.
	conf.Loc = time.UTC
	conf.Logger = &mysql.NopLogger{}
	conf.InterpolateParams = false
	if err := settleMySQLLogin(conf, dsn); err != nil {
		return nil, err
	}
	return mysql.NewConnector(conf)
}

// attach prepares a KILL QUERY, since MySQL keeps running a query after its client has disconnected.
func (mysqlDialect) attach(ctx context.Context, db *sql.DB, conn *sql.Conn) (link, error) {
	const queryInterrupted = 1317
	tag := "/* sluice " + rand.Text() + " */ "
	kill := func(ctx context.Context) { killTagged(ctx, db, tag) }
	return link{
		tag: tag, abandon: kill, interrupt: kill, makeRoom: sortBufferGrower(conn),
		wasInterrupted: func(err error) bool { return isMySQLError(err, queryInterrupted) },
	}, settleMySQLSession(ctx, conn)
}

// killTagged stops the query that begins with tag, if it can. A connection id that was read earlier would not do:
// behind a pooler or a load balancer, that id may be another client's by now.
func killTagged(ctx context.Context, db *sql.DB, tag string) {
	tx, err := db.BeginTx(ctx, nil) // A transaction keeps both statements on one server.
	if err != nil {
		return
	}
	defer tx.Rollback() //nolint:errcheck // It has written nothing.
	var id uint64
	if tx.QueryRowContext(ctx, "SELECT id FROM information_schema.processlist WHERE INSTR(info, ?) = 1", tag).Scan(&id) == nil {
		_, _ = tx.ExecContext(ctx, "KILL QUERY ?", id) // This fails if the query has already ended.
	}
}

// sortBufferGrower gives a link's makeRoom. MySQL sorts JSON and geometry values along with their rows, and fails if
// its buffer does not hold several. It sorts whenever it thinks that cheaper, even where an index has the order.
// The buffer grows only on need, since a large sort would fill all of it.
func sortBufferGrower(conn *sql.Conn) func(context.Context, error) bool {
	const outOfSortMemory, largest = 1038, 1 << 30
	size := 1 << 20
	return func(ctx context.Context, cause error) bool {
		if !isMySQLError(cause, outOfSortMemory) || size == largest {
			return false
		}
		size *= 4
		_, err := conn.ExecContext(ctx, fmt.Sprintf("SET sort_buffer_size = %d", size))
		return err == nil
	}
}

func isMySQLError(err error, number uint16) bool {
	return errors.Is(err, &mysql.MySQLError{Number: number})
}

// query always uses a prepared statement, because the text protocol rounds a FLOAT to six digits.
func (d mysqlDialect) query(ctx context.Context, conn *sql.Conn, text string, args []any, read reader) error {
	statement, err := conn.PrepareContext(ctx, text)
	if err != nil {
		return err
	}
	defer statement.Close()
	rows, err := statement.QueryContext(ctx, args...)
	if err != nil {
		return err
	}
	return readAll(rows, d.kind, read)
}

// syntax avoids IS NULL, which in MySQL also matches zero dates.
func (mysqlDialect) syntax() Syntax {
	return Syntax{
		Quote: "`", IsNull: "<=> NULL", Now: "NOW(6)", ForUpdate: "FOR UPDATE", begin: "START TRANSACTION",
		clock: "SELECT CAST(UNIX_TIMESTAMP(NOW(3)) * 1000 AS SIGNED), COALESCE(TIMESTAMPDIFF(SECOND, NOW(), CONVERT_TZ(NOW(), '+00:00', @@global.time_zone)), 0)",
	}
}

func (mysqlDialect) kind(databaseType string) Kind {
	switch strings.TrimPrefix(databaseType, "UNSIGNED ") {
	case "TINYINT", "SMALLINT", "MEDIUMINT", "INT", "BIGINT", "YEAR":
		return kindInteger
	case "DECIMAL":
		return kindDecimal
	case "FLOAT":
		return kindFloat32
	case "DOUBLE":
		return kindFloat64
	case "BIT":
		return kindBits
	case "JSON":
		return kindJSON
	case "DATE":
		return kindDate
	case "DATETIME":
		return kindDateTime
	case "TIMESTAMP":
		return KindInstant
	case "BINARY", "VARBINARY", "TINYBLOB", "BLOB", "MEDIUMBLOB", "LONGBLOB", "GEOMETRY", "VECTOR":
		return KindBinary
	case "ENUM", "SET":
		return kindLabel
	default:
		return kindText
	}
}
