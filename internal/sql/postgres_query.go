package sql

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/stdlib"
)

// decoder gives a value, as database/sql would, from its binary form.
type decoder func(raw []byte) (driver.Value, error)

// binaryTypes are read in binary, which is faster than text and has only one form.
var binaryTypes = map[uint32]func(types *pgtype.Map, oid uint32) decoder{
	pgtype.ByteaOID: func(*pgtype.Map, uint32) decoder { return nil },
	pgtype.BoolOID:  decoderOf[pgtype.Bool],
	pgtype.Int2OID:  decoderOf[pgtype.Int8], pgtype.Int4OID: decoderOf[pgtype.Int8], pgtype.Int8OID: decoderOf[pgtype.Int8],
	pgtype.OIDOID: decoderOf[pgtype.Uint32], pgtype.XIDOID: decoderOf[pgtype.Uint32], pgtype.CIDOID: decoderOf[pgtype.Uint32],
	pgtype.Float4OID: decoderOf[pgtype.Float4], pgtype.Float8OID: decoderOf[pgtype.Float8],
	pgtype.DateOID: decoderOf[pgtype.Date], pgtype.TimestampOID: decoderOf[pgtype.Timestamp], pgtype.TimestamptzOID: decoderOf[pgtype.Timestamptz],
}

func decoderOf[T driver.Valuer](types *pgtype.Map, oid uint32) decoder {
	var decoded T
	plan := types.PlanScan(oid, pgtype.BinaryFormatCode, &decoded)
	return func(raw []byte) (driver.Value, error) {
		if err := plan.Scan(raw, &decoded); err != nil {
			return nil, err
		}
		return decoded.Value()
	}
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

		// Outside Transact, the query has a transaction of its own. That ends without waiting for us, so a full pipeline
		// does not keep it open.
		var batch pgconn.Batch
		alone, preamble := wire.TxStatus() == 'I', 1
		if alone {
			batch.ExecParams("BEGIN", nil, nil, nil, nil)
			preamble++
		}
		batch.ExecParams(pinPostgresSettings(conn.Config()), nil, nil, nil, nil)
		batch.ExecParams(text, bound.ParamValues, described.ParamOIDs, bound.ParamFormats, formats)
		if alone {
			batch.ExecParams("COMMIT", nil, nil, nil, nil)
		}
		results := wire.ExecBatch(ctx, &batch)
		if skipResults(results, preamble) && results.NextResult() {
			rows.ResultReader, err = results.ResultReader(), errColumnsChanged
			if slices.EqualFunc(rows.FieldDescriptions(), described.Fields, haveOneType) {
				err = read(columns, rows)
			}
		}
		err = cmp.Or(err, results.Close())
		if alone && !wire.IsClosed() && wire.TxStatus() != 'I' { // After an error, the server skips the COMMIT.
			err = cmp.Or(err, wire.Exec(ctx, "ROLLBACK").Close())
		}
		return err
	})
}

// skipResults says whether the next statements have all succeeded. If not, results.Close gives the error.
func skipResults(results *pgconn.MultiResultReader, count int) bool {
	for range count {
		if !results.NextResult() || results.ResultReader().Read().Err != nil {
			return false
		}
	}
	return true
}

func haveOneType(a, b pgconn.FieldDescription) bool {
	return a.Name == b.Name && a.DataTypeOID == b.DataTypeOID
}

// layOut gives a result's columns, the decoder of its rows, and the format in which to ask for each column.
func (d postgresDialect) layOut(types *pgtype.Map, fields []pgconn.FieldDescription) ([]Column, *postgresRows, []int16) {
	columns, formats := make([]Column, len(fields)), make([]int16, len(fields))
	rows := &postgresRows{decoders: make([]decoder, len(fields))}
	for i, field := range fields {
		columns[i].Name = field.Name
		if known, isKnown := types.TypeForOID(field.DataTypeOID); isKnown {
			columns[i].Kind = d.kind(strings.ToUpper(known.Name))
		}
		if newDecoder, isBinary := binaryTypes[field.DataTypeOID]; isBinary {
			rows.decoders[i], formats[i] = newDecoder(types, field.DataTypeOID), pgtype.BinaryFormatCode
		}
	}
	return columns, rows, formats
}

// postgresRows gives the same values as pgx's database/sql driver, except that text stays bytes.
type postgresRows struct {
	*pgconn.ResultReader
	decoders []decoder // It holds nil for each column whose bytes are its value.
}

func (r *postgresRows) Next() bool { return r.NextRow() }

func (r *postgresRows) Scan(targets ...any) (err error) {
	for i, raw := range r.Values() {
		var value any
		switch decode := r.decoders[i]; {
		case raw == nil:
		case decode == nil:
			value = raw
		default:
			if value, err = decode(raw); err != nil {
				return err
			}
		}
		if err := targets[i].(*Column).Scan(value); err != nil {
			return err
		}
	}
	return nil
}
