package sql

import (
	"errors"
	"sync"

	"github.com/jackc/pgx/v5/pgtype"
)

// typeMaps holds pgx's parsers, which cache and so cannot be shared.
var typeMaps = sync.Pool{New: func() any { return pgtype.NewMap() }}

// elementOIDs names the parser for those elements whose text is not yet their value.
var elementOIDs = map[Kind]uint32{kindBool: pgtype.BoolOID, KindBinary: pgtype.ByteaOID, KindInstant: pgtype.TimestamptzOID}

var errArray = errors.New("it holds an array that cannot be read")

// appendArray appends a PostgreSQL array, given as text, as nested lists of values of one kind.
func appendArray(dst []byte, element Kind, text string) ([]byte, error) {
	types := typeMaps.Get().(*pgtype.Map)
	defer typeMaps.Put(types)
	var array pgtype.Array[pgtype.Text]
	if types.Scan(pgtype.TextArrayOID, pgtype.TextFormatCode, []byte(text), &array) != nil {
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
		return appendValue(dst, element, item.String)
	}
	parser, _ := types.TypeForOID(oid)
	value, err := parser.Codec.DecodeDatabaseSQLValue(types, oid, pgtype.TextFormatCode, []byte(item.String))
	if err != nil {
		return dst, errArray
	}
	return appendValue(dst, element, value)
}
