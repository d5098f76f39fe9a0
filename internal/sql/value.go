package sql

import (
	"bytes"
	"fmt"
	"strconv"
	"time"

	"github.com/sluice/sluice/internal/rules/jsonout"
)

// Kind says what a column's values mean. Drivers give many types as the same bytes or string.
type Kind uint8

// The kinds of columns.
const (
	kindText Kind = iota
	kindInteger
	kindDecimal
	kindFloat32
	kindFloat64
	kindBool
	kindBits // The driver gives big-endian bytes, which are written as a whole number.
	KindBinary
	kindJSON
	kindDate
	kindDateTime // This is a date and time without a time zone.
	KindInstant  // This is a point in time, and is written in UTC.
	kindLabel    // An ENUM or SET sorts by its number, but compares as text.
	kindPadded   // The database adds spaces up to a fixed width, and ignores them when it compares.
	KindAny      // Each value has a type of its own.

	kindArray Kind = 1 << 7 // This bit is combined with the kind of the elements.
)

// appendValue appends a driver's value as JSON.
func appendValue(dst []byte, k Kind, value any) ([]byte, error) {
	switch value := value.(type) {
	case nil:
		return append(dst, "null"...), nil
	case int64:
		return strconv.AppendInt(dst, value, 10), nil
	case []byte:
		return appendBytes(dst, k, value)
	case string:
		return jsonout.Text(dst, value)
	case bool:
		return strconv.AppendBool(dst, value), nil
	case float32:
		return jsonout.Float(dst, float64(value), 32), nil
	case float64:
		if k == kindFloat32 { // pgx gives it as a float64, so 0.1 would show as 0.10000000149011612.
			return jsonout.Float(dst, value, 32), nil
		}
		return jsonout.Float(dst, value, 64), nil
	case time.Time:
		return appendTime(dst, k, value), nil
	default:
		return dst, fmt.Errorf("the driver gave it as a %T", value)
	}
}

func appendBytes(dst []byte, k Kind, value []byte) ([]byte, error) {
	if k&kindArray != 0 {
		return appendArray(dst, k&^kindArray, value)
	}
	switch k {
	case kindPadded:
		value = bytes.TrimRight(value, " ")
	case kindInteger, kindDecimal, kindFloat32, kindFloat64:
		return jsonout.Number(dst, value)
	case KindBinary, KindAny:
		return jsonout.Binary(dst, value), nil
	case kindJSON:
		return jsonout.Document(dst, value)
	case kindBits:
		var bits uint64
		for _, b := range value {
			bits = bits<<8 | uint64(b)
		}
		return strconv.AppendUint(dst, bits, 10), nil
	case KindInstant:
		if date, clock, ok := bytes.Cut(value, []byte(" ")); ok && string(date) != "0000-00-00" {
			dst = append(append(append(dst, '"'), date...), 'T')
			return append(append(dst, clock...), `Z"`...), nil
		}
	}
	return jsonout.Text(dst, value)
}

// appendTime writes an instant in RFC 3339 format, and other times in PostgreSQL's.
func appendTime(dst []byte, k Kind, t time.Time) []byte {
	t = t.UTC()
	layout := "-01-02T15:04:05.999999Z"
	switch k {
	case kindDate:
		layout = "-01-02"
	case kindDateTime:
		layout = "-01-02 15:04:05.999999"
	}
	year, era := t.Year(), ""
	if year < 1 {
		year, era = 1-year, " BC"
	}
	dst = append(dst, '"')
	for pad := 1000; pad > year; pad /= 10 {
		dst = append(dst, '0')
	}
	dst = t.AppendFormat(strconv.AppendInt(dst, int64(year), 10), layout)
	return append(append(dst, era...), '"')
}
