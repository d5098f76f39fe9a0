package sql

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/sluice/sluice/internal/poll/dberr"
)

type mysqlDialect struct{}

func (mysqlDialect) connector(dsn string) (driver.Connector, error) {
	bad := dberr.BadAddress("dsn", "user:password@tcp(host:3306)/database")
	conf, err := mysql.ParseDSN(dsn)
	if err != nil || strings.HasPrefix(conf.Passwd, "//") || !slices.Contains([]string{"tcp", "tcp4", "tcp6", "unix"}, conf.Net) {
		return nil, bad
	}
	conf.ParseTime = false // Parsing would turn a zero date into year 1.
	conf.Loc = time.UTC
	conf.Logger = &mysql.NopLogger{}
	if !strings.HasPrefix(conf.Collation, "utf8mb4") {
		conf.Collation = ""
	}
	err = conf.Apply(
		mysql.Charset("utf8mb4", conf.Collation),
		mysql.TimeTruncate(0),
		mysql.TinyInt1IsBool(false), // A TINYINT(1) may hold other numbers than 0 and 1.
		// A TIMESTAMP arrives in the session's time zone, without an offset.
		mysql.AddParam("time_zone", "'+00:00'"),
		// We stop reading rows while the pipeline is full, and by default the server disconnects after a minute of that.
		mysql.AddParam("net_write_timeout", "3600"),
		// Otherwise our first query would open a transaction, and each later poll would see the same old rows.
		mysql.AddParam("autocommit", "1"),
	)
	if err != nil {
		return nil, bad
	}
	return mysql.NewConnector(conf)
}

// attach prepares a KILL QUERY, since MySQL keeps running a query after its client has disconnected.
func (mysqlDialect) attach(ctx context.Context, db *sql.DB, conn *sql.Conn) (link, error) {
	const identify = "SELECT CONNECTION_ID(), CONCAT(@@hostname, ':', @@port)"
	// A table may hold zero dates that were written under a less strict sql_mode. We must be able to bind them.
	const allowZeroDates = "SET sql_mode = REPLACE(REPLACE(@@sql_mode, 'NO_ZERO_DATE', ''), 'NO_ZERO_IN_DATE', '')"
	if _, err := conn.ExecContext(ctx, allowZeroDates); err != nil {
		return link{}, err
	}
	var id uint64
	var server string
	if err := conn.QueryRowContext(ctx, identify).Scan(&id, &server); err != nil {
		return link{}, err
	}
	return link{abandon: func(ctx context.Context) {
		killer, err := db.Conn(ctx)
		if err != nil {
			return
		}
		defer killer.Close()
		var reached string // A load balancer may pick another server, where the id is another client's.
		if killer.QueryRowContext(ctx, identify).Scan(new(uint64), &reached) == nil && reached == server {
			_, _ = killer.ExecContext(ctx, fmt.Sprintf("KILL QUERY %d", id)) // This fails if the query has already ended.
		}
	}}, nil
}

// query always uses a prepared statement, because the text protocol rounds a FLOAT to six digits.
func (mysqlDialect) query(ctx context.Context, conn *sql.Conn, text string, args []any, read func(*sql.Rows) error) error {
	statement, err := conn.PrepareContext(ctx, text)
	if err != nil {
		return err
	}
	defer statement.Close()
	rows, err := statement.QueryContext(ctx, args...)
	return readAll(rows, err, read)
}

// syntax avoids IS NULL, which in MySQL also matches zero dates.
func (mysqlDialect) syntax() Syntax { return Syntax{Quote: "`", IsNull: "<=> NULL", Now: "NOW(6)"} }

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
