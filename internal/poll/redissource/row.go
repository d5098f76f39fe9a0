package redissource

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/poll/dberr"
	"github.com/sluice/sluice/internal/rules/jsonout"
)

// Shape says how a value in Redis becomes a row.
type Shape struct {
	// Text puts the value in the column "value". Otherwise it is a JSON object, and is the row.
	Text bool
	// KeyColumn and ScoreColumn, where set, are added to the row.
	KeyColumn, ScoreColumn string
}

// entry is a value with its hash field, its key or its index.
type entry struct {
	name, value string
	score       *float64
}

type rowWriter struct {
	Shape
	add         func([]byte) error
	object, row []byte
}

var errNoObject = errors.New("it is not a JSON object")

func (w *rowWriter) write(e entry) (err error) {
	if w.Text {
		w.object, err = jsonout.Text(append(w.object[:0], `{"value":`...), e.value)
		w.object = append(w.object, '}')
	} else if w.object, err = jsonout.Document(w.object[:0], withoutBOM(e.value)); err == nil && w.object[0] != '{' {
		err = errNoObject
	}
	return w.finish(e, err)
}

// writeAll writes the rows of a Redis string, which holds one row, or a JSON array of them.
func (w *rowWriter) writeAll(key, value string) error {
	var rows []json.RawMessage
	if w.Text || json.Unmarshal(withoutBOM(value), &rows) != nil || rows == nil {
		return w.write(entry{name: key, value: value})
	}
	for i, row := range rows {
		if err := w.write(entry{name: fmt.Sprint(i), value: string(row)}); err != nil {
			return err
		}
	}
	return nil
}

// writeHash writes a hash as one row, with a column for each field.
func (w *rowWriter) writeHash(key string, hash map[string]string) (err error) {
	if len(hash) == 0 {
		return nil
	}
	w.object = w.object[:0]
	for _, field := range slices.Sorted(maps.Keys(hash)) {
		var badField, badValue error
		w.object, badField = jsonout.Text(append(w.object, ','), field)
		w.object, badValue = jsonout.Text(append(w.object, ':'), hash[field])
		err = cmp.Or(err, badField, badValue)
	}
	w.object[0] = '{'
	w.object = append(w.object, '}')
	return w.finish(entry{name: key}, err)
}

// finish adds a row made of the key and score columns and the fields of w.object. If err is set, it reports that instead.
func (w *rowWriter) finish(e entry, err error) error {
	w.row = append(w.row[:0], '{')
	if err == nil && w.KeyColumn != "" {
		if err = w.begin(w.KeyColumn); err == nil {
			w.row, err = jsonout.Text(w.row, e.name)
		}
		w.row = append(w.row, ',')
	}
	if err == nil && w.ScoreColumn != "" && e.score != nil {
		err = w.begin(w.ScoreColumn)
		w.row = append(jsonout.Float(w.row, *e.score, 64), ',')
	}
	if err != nil {
		return &dberr.Fault{Cause: fmt.Sprintf("the entry %q cannot be a row, since %v", e.name, err), Remedy: "mend it, or set format: text if the values are plain text"}
	}
	if len(w.object) == len("{}") {
		w.row = bytes.TrimSuffix(w.row, []byte(","))
	}
	w.row = append(w.row, w.object[1:]...)
	return w.add(w.row)
}

// begin writes the name of the key or score column. It fails if the object already has a column of that name.
func (w *rowWriter) begin(column string) (err error) {
	start := len(w.row)
	if w.row, err = jsonout.Text(w.row, column); err != nil {
		return err
	}
	w.row = append(w.row, ':')
	var columns map[string]json.RawMessage
	if bytes.Contains(w.object, w.row[start:]) && json.Unmarshal(w.object, &columns) == nil && columns[column] != nil {
		return fmt.Errorf("it has a column %q already", column)
	}
	return nil
}

// withoutBOM removes the UTF-8 BOM that a value may have if it was loaded from a file.
func withoutBOM(value string) []byte { return []byte(strings.TrimPrefix(value, "\ufeff")) }
