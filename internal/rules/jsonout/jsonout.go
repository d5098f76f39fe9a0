// Package jsonout appends the values of a database or a config to a row of JSON. A value is written exactly or is an error.
package jsonout

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/rules/jsonscan"
	"github.com/sluice/sluice/internal/rules/value"
)

// ErrNotUTF8 is the error for text that JSON cannot hold.
var ErrNotUTF8 = errors.New("it holds bytes that are not UTF-8 text")

var errNotJSON = errors.New("it holds broken JSON")

// Text appends a string.
func Text[T string | []byte](dst []byte, text T) ([]byte, error) {
	view, isString := any(text).(string)
	if !isString {
		view = value.View([]byte(text))
	}
	if !utf8.ValidString(view) {
		return dst, ErrNotUTF8
	}
	return jsonscan.AppendQuoted(dst, view), nil
}

// Binary appends bytes as a base64 string.
func Binary(dst, data []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), data), '"')
}

// Float appends the shortest number that reads back as f at that many bits. JSON has no number for NaN and the
// infinities, so they are strings.
func Float(dst []byte, f float64, bits int) []byte {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return append(dst, `"NaN"`...)
	case math.IsInf(f, 1):
		return append(dst, `"Infinity"`...)
	case math.IsInf(f, -1):
		return append(dst, `"-Infinity"`...)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(dst, f, 'e', -1, bits)
	default:
		return strconv.AppendFloat(dst, f, 'f', -1, bits)
	}
}

// Number appends a number that a database printed, digit for digit. NaN and the infinities are strings.
func Number[T string | []byte](dst []byte, digits T) ([]byte, error) {
	if len(digits) == 0 || !isDigit(digits[len(digits)-1]) {
		return Text(dst, digits)
	}
	for len(digits) > 1 && digits[0] == '0' && isDigit(digits[1]) { // ZEROFILL
		digits = digits[1:]
	}
	return append(dst, digits...), nil
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// Document appends a JSON value with its digits and its order, and without its white space.
func Document(dst, document []byte) ([]byte, error) {
	if !utf8.Valid(document) {
		return dst, ErrNotUTF8
	}
	out := bytes.NewBuffer(dst)
	if json.Compact(out, document) != nil { // its error would quote the value
		return dst, errNotJSON
	}
	return out.Bytes(), nil
}
