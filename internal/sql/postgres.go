package sql

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/sluice/sluice/internal/poll/dberr"
)

type postgresDialect struct{}

func (postgresDialect) connector(dsn string) (driver.Connector, error) {
	conf, err := pgx.ParseConfig(dsn)
	if err != nil || dberr.SpillsPassword(dsn) || hasStraySetting(conf) {
		return nil, dberr.BadAddress("dsn", "postgres://user:password@host:5432/database"+dberr.EscapeHint+"; any certificate file that it names must exist")
	}
	// This mode sends a statement in one request. The others prepare it first, which a pooler may do in another session.
	conf.DefaultQueryExecMode = pgx.QueryExecModeExec
	if err := settlePostgresLogin(conf); err != nil {
		return nil, err
	}
	return stdlib.GetConnector(*conf), nil
}

// hasStraySetting finds a DSN in another form, such as JDBC's or MySQL's. pgx reads the text before the first =
// as a setting's name and sends it to a local server, whose error would then show the password.
func hasStraySetting(conf *pgx.ConnConfig) bool {
	for name := range conf.RuntimeParams {
		if strings.ContainsAny(name, ":@/?") {
			return true
		}
	}
	return false
}

// attach makes abandon wait for pgx's background cancel request. Otherwise the process might exit before it is sent.
func (postgresDialect) attach(_ context.Context, _ *sql.DB, conn *sql.Conn) (l link, err error) {
	err = conn.Raw(func(raw any) error {
		wire := raw.(*stdlib.Conn).Conn().PgConn()
		l.abandon = func(ctx context.Context) {
			select {
			case <-wire.CleanupDone():
			case <-ctx.Done():
			}
		}
		l.interrupt = func(ctx context.Context) { _ = wire.CancelRequest(ctx) }
		return nil
	})
	l.wasInterrupted = func(err error) bool {
		const queryCanceled = "57014"
		cause, ok := errors.AsType[*pgconn.PgError](err)
		return ok && cause.Code == queryCanceled
	}
	return l, err
}

func (postgresDialect) syntax() Syntax {
	return Syntax{
		Quote: `"`, numberPrefix: "$", IsNull: "IS NULL", Now: "now()", RowValues: true,
		ForUpdate: "FOR UPDATE", OwnIDs: "OVERRIDING SYSTEM VALUE", begin: "BEGIN ISOLATION LEVEL READ COMMITTED",
		clock: "SELECT (extract(epoch FROM now()) * 1000)::bigint, extract(timezone FROM now())::bigint",
	}
}

func (d postgresDialect) kind(databaseType string) Kind {
	if element, isArray := strings.CutPrefix(databaseType, "_"); isArray && element != "BOX" { // An array of boxes is separated by semicolons.
		return d.kind(element) | kindArray
	}
	switch databaseType {
	case "INT2", "INT4", "INT8", "OID":
		return kindInteger
	case "NUMERIC":
		return kindDecimal
	case "FLOAT4":
		return kindFloat32
	case "FLOAT8":
		return kindFloat64
	case "BOOL":
		return kindBool
	case "JSON", "JSONB":
		return kindJSON
	case "DATE":
		return kindDate
	case "TIMESTAMP":
		return kindDateTime
	case "TIMESTAMPTZ":
		return KindInstant
	case "BPCHAR":
		return kindPadded
	case "BYTEA":
		return KindBinary
	default:
		return kindText
	}
}

// typeMaps holds pgx's parsers, which are not safe for concurrent use.
var typeMaps = sync.Pool{New: func() any { return pgtype.NewMap() }}

// elementOIDs names the parser for each kind of array element whose text differs from its JSON value.
var elementOIDs = map[Kind]uint32{kindBool: pgtype.BoolOID, KindBinary: pgtype.ByteaOID, KindInstant: pgtype.TimestamptzOID}

var errArray = errors.New("it holds an array that cannot be read")

// appendArray appends a PostgreSQL array, given as text, as nested lists of values of one kind.
func appendArray(dst []byte, element Kind, text []byte) ([]byte, error) {
	types := typeMaps.Get().(*pgtype.Map)
	defer typeMaps.Put(types)
	var array pgtype.Array[pgtype.Text]
	if types.Scan(pgtype.TextArrayOID, pgtype.TextFormatCode, text, &array) != nil {
		return dst, errArray
	}
	if len(array.Dims) == 0 {
		return append(dst, "[]"...), nil
	}
	return appendDimension(dst, types, element, array.Dims, array.Elements)
}

func appendDimension(dst []byte, types *pgtype.Map, element Kind, dims []pgtype.ArrayDimension, items []pgtype.Text) (_ []byte, err error) {
	if len(dims) == 0 {
		return appendElement(dst, types, element, items[0])
	}
	dst = append(dst, '[')
	stride := len(items) / int(dims[0].Length)
	for at := 0; at < len(items) && err == nil; at += stride {
		if at > 0 {
			dst = append(dst, ',')
		}
		dst, err = appendDimension(dst, types, element, dims[1:], items[at:at+stride])
	}
	return append(dst, ']'), err
}

func appendElement(dst []byte, types *pgtype.Map, element Kind, item pgtype.Text) ([]byte, error) {
	oid, parsed := elementOIDs[element]
	if !item.Valid {
		return appendValue(dst, element, nil)
	} else if !parsed {
		return appendValue(dst, element, []byte(item.String))
	}
	parser, _ := types.TypeForOID(oid)
	value, err := parser.Codec.DecodeDatabaseSQLValue(types, oid, pgtype.TextFormatCode, []byte(item.String))
	if err != nil {
		return dst, errArray
	}
	return appendValue(dst, element, value)
}
