package mongosource

import (
	"fmt"
	"strconv"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/sluice/sluice/internal/rules/jsonout"
)

// appendDocument appends a document as plain JSON, with its fields in their order.
func appendDocument(dst []byte, document bson.Raw) ([]byte, error) {
	fields, err := document.Elements()
	dst = append(dst, '{')
	for i, field := range fields {
		if i > 0 {
			dst = append(dst, ',')
		}
		if dst, err = jsonout.Text(dst, field.Key()); err == nil {
			dst, err = appendValue(append(dst, ':'), field.Value())
		}
		if err != nil {
			return dst, fmt.Errorf("field %q: %w", field.Key(), err)
		}
	}
	return append(dst, '}'), err
}

func appendArray(dst []byte, array bson.RawArray) ([]byte, error) {
	values, err := array.Values()
	dst = append(dst, '[')
	for i := 0; err == nil && i < len(values); i++ {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst, err = appendValue(dst, values[i])
	}
	return append(dst, ']'), err
}

func appendValue(dst []byte, value bson.RawValue) ([]byte, error) {
	switch value.Type {
	case bson.TypeString:
		return jsonout.Text(dst, value.StringValue())
	case bson.TypeInt32, bson.TypeInt64:
		return strconv.AppendInt(dst, value.AsInt64(), 10), nil
	case bson.TypeDouble:
		return jsonout.Float(dst, value.Double(), 64), nil
	case bson.TypeDecimal128:
		return jsonout.Number(dst, value.Decimal128().String())
	case bson.TypeBoolean:
		return strconv.AppendBool(dst, value.Boolean()), nil
	case bson.TypeNull, bson.TypeUndefined:
		return append(dst, "null"...), nil
	case bson.TypeObjectID:
		return jsonout.Text(dst, value.ObjectID().Hex())
	case bson.TypeDateTime:
		return jsonout.Text(dst, value.Time().UTC().Format("2006-01-02T15:04:05.999Z"))
	case bson.TypeEmbeddedDocument:
		return appendDocument(dst, value.Document())
	case bson.TypeArray:
		return appendArray(dst, value.Array())
	case bson.TypeBinary:
		subtype, data := value.Binary()
		if subtype == bson.TypeBinaryUUID && len(data) == 16 {
			return fmt.Appendf(dst, `"%x-%x-%x-%x-%x"`, data[:4], data[4:6], data[6:8], data[8:10], data[10:]), nil
		}
		return jsonout.Binary(dst, data), nil
	default: // Plain JSON has no such type, so it is written as Extended JSON.
		wrapped, err := bson.MarshalExtJSON(bson.D{{Key: "", Value: value}}, false, false)
		if err != nil {
			return dst, err
		}
		return append(dst, wrapped[len(`{"":`):len(wrapped)-len(`}`)]...), nil
	}
}
