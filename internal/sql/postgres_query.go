package sql

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/stdlib"
)

// binaryTypes are read in binary, which is faster than text and has only one form.
var binaryTypes = []uint32{
	pgtype.BoolOID, pgtype.ByteaOID, pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.OIDOID, pgtype.XIDOID, pgtype.CIDOID,
	pgtype.Float4OID, pgtype.Float8OID, pgtype.DateOID, pgtype.TimestampOID, pgtype.TimestamptzOID,
}

var errColumnsChanged = errors.New("the query's columns changed as it began")

// query sends the settings, the text and the arguments in one request. A pooler may give each request another
// session, which has other settings and where a statement prepared earlier is another client's.
func (d postgresDialect) query(ctx context.Context, conn *sql.Conn, text string, args []any, read reader) error {
	return conn.Raw(func(raw any) error {
		conn := raw.(*stdlib.Conn).Conn()
		wire := conn.PgConn()
		described, err := wire.Prepare(ctx, "", text, nil) // Only the types are used, and not the prepared statement.
		if err != nil {
			return err
		}
		if len(args) != len(described.ParamOIDs) {
			return fmt.Errorf("expected %d arguments, got %d", len(described.ParamOIDs), len(args))
		}
		var bound pgx.ExtendedQueryBuilder
		if err := bound.Build(conn.TypeMap(), described, args); err != nil {
			return err
		}
		columns, rows, formats := d.layOut(conn.TypeMap(), described.Fields)

		// The transaction ends without waiting for us, so a full pipeline does not keep it open.
		var batch pgconn.Batch
		batch.ExecParams("BEGIN", nil, nil, nil, nil)
		batch.ExecParams(pinPostgresSettings(conn.Config()), nil, nil, nil, nil)
		batch.ExecParams(text, bound.ParamValues, described.ParamOIDs, bound.ParamFormats, formats)
		batch.ExecParams("COMMIT", nil, nil, nil, nil)
		results := wire.ExecBatch(ctx, &batch)
		if skipResult(results) && skipResult(results) && results.NextResult() {
			rows.ResultReader, err = results.ResultReader(), errColumnsChanged
			if slices.EqualFunc(rows.FieldDescriptions(), described.Fields, haveOneType) {
				err = read(columns, rows)
			}
		}
		err = cmp.Or(err, results.Close())
		if !wire.IsClosed() && wire.TxStatus() != 'I' { // After an error, the server skips the COMMIT.
			err = cmp.Or(err, wire.Exec(ctx, "ROLLBACK").Close())
		}
		return err
	})
}

func skipResult(results *pgconn.MultiResultReader) bool {
	return results.NextResult() && results.ResultReader().Read().Err == nil
}

func haveOneType(a, b pgconn.FieldDescription) bool {
	return a.Name == b.Name && a.DataTypeOID == b.DataTypeOID
}

// layOut gives a result's columns, the decoder of its rows, and the format in which to ask for each column.
func (d postgresDialect) layOut(types *pgtype.Map, fields []pgconn.FieldDescription) ([]Column, *postgresRows, []int16) {
	columns, formats := make([]Column, len(fields)), make([]int16, len(fields))
	rows := &postgresRows{types: types, binary: make([]*pgtype.Type, len(fields))}
	for i, field := range fields {
		columns[i].Name = field.Name
		known, isKnown := types.TypeForOID(field.DataTypeOID)
		if isKnown {
			columns[i].Kind = d.kind(strings.ToUpper(known.Name))
		}
		if slices.Contains(binaryTypes, field.DataTypeOID) {
			rows.binary[i], formats[i] = known, pgtype.BinaryFormatCode
		}
	}
	return columns, rows, formats
}

// postgresRows gives the same values as pgx's database/sql driver, except that text stays bytes.
type postgresRows struct {
	*pgconn.ResultReader
	types  *pgtype.Map
	binary []*pgtype.Type // It holds nil for each column that arrives as text.
}

func (r *postgresRows) Next() bool { return r.NextRow() }

func (r *postgresRows) Scan(targets ...any) (err error) {
	for i, raw := range r.Values() {
		var value any
		switch known := r.binary[i]; {
		case raw == nil:
		case known == nil:
			value = raw
		default:
			if value, err = known.Codec.DecodeDatabaseSQLValue(r.types, known.OID, pgtype.BinaryFormatCode, raw); err != nil {
				return err
			}
		}
		if err := targets[i].(sql.Scanner).Scan(value); err != nil {
			return err
		}
	}
	return nil
}
