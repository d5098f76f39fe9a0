// Package table holds reference rows for lookup. A table is the text of its snapshot and an index that holds no
// pointers, so it takes little more than its own size and costs the garbage collector nothing.
package table

import (
	"errors"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/jsonscan"
	"github.com/sluice/sluice/internal/rules/value"
)

// largestCopied is the size up to which a snapshot is copied, since it may be a small part of a large buffer.
const largestCopied = 1 << 20

// Table never changes, and goroutines may share it.
type Table struct {
	index *index
	rows  int
}

// Load indexes a JSON list of rows by one of their columns, whose name may be in any letter case.
// The table may keep snapshot, so nothing may write to it afterwards.
func Load(snapshot []byte, keyColumn string) (*Table, error) {
	if len(snapshot) <= largestCopied {
		snapshot = slices.Clone(snapshot)
	}
	t, text, keys := &Table{}, value.View(snapshot), 0
	// The keys are counted first, since an index that grew would for a moment be held twice.
	err := eachRow(text, keyColumn, func(_, _, plain string) error {
		t.rows++
		keys++
		if plain != "" {
			keys++
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	t.index = newIndex(text, keys)
	err = eachRow(text, keyColumn, func(row, key, plain string) error {
		if !t.index.add(key, row) || plain != "" && !t.index.add(plain, row) {
			return fault.New(fault.Rule, "an earlier row has the same %s", keyColumn)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return t, nil
}

// eachRow visits each row that is not empty, with its key and that key's plainSpelling.
func eachRow(text, keyColumn string, visit func(row, key, plain string) error) error {
	var arena value.Arena
	arena.Reset(0)
	rowNumber := 0
	err := arena.EachElement(text, func(row *value.Value) error {
		rowNumber++
		key, err := keyOf(row, keyColumn)
		if key == nil {
			return err
		}
		return visit(row.Source(), key.Text(), plainSpelling(&arena, key))
	})
	if syntax, ok := errors.AsType[*jsonscan.SyntaxError](err); ok {
		return fault.New(fault.JSON, "the table is not a JSON list of rows: %v", syntax)
	} else if err != nil {
		e := fault.From(err)
		e.Row = rowNumber
		return e
	}
	return nil
}

// keyOf gives a row's key. For an empty row, which spreadsheets often leave, it gives nil and no error.
func keyOf(row *value.Value, column string) (*value.Value, error) {
	if !row.Is(value.Object) {
		return nil, fault.New(fault.Type, "a row must be an object, not %s", row.Kind())
	}
	key, found := row.Field(column)
	if !found {
		for _, item := range row.Items() {
			if strings.EqualFold(strings.TrimSpace(item.Key), column) {
				key, found = item.Value, true
			}
		}
	}
	blank := func(v *value.Value) bool { return v == nil || v.Is(value.Text) && v.Text() == "" }
	switch {
	case blank(key) && !slices.ContainsFunc(row.Items(), func(item value.Item) bool { return !blank(item.Value) }):
		return nil, nil
	case !found:
		return nil, fault.New(fault.Rule, "the row has no key column %q", column)
	case !key.Is(value.Text | value.Number):
		return nil, fault.New(fault.Type, "the key %q must be text or a number, not %s", column, key.Kind())
	}
	return key, nil
}

// plainSpelling gives "7" for the number 7.00, and "" for a key that has no other spelling.
func plainSpelling(arena *value.Arena, key *value.Value) string {
	if !key.Is(value.Number) || !strings.ContainsAny(key.Text(), ".eE-") {
		return ""
	}
	plain, err := arena.Plain(key)
	if err != nil || plain.Text() == key.Text() {
		return ""
	}
	return plain.Text()
}

// Len is the number of rows.
func (t *Table) Len() int { return t.rows }

// Find gives the JSON of a key's row, or "". A number matches text with the same digits, and any number of equal value.
func (t *Table) Find(arena *value.Arena, key *value.Value) string {
	if row := t.index.find(key.Text()); row != "" {
		return row
	}
	if plain := plainSpelling(arena, key); plain != "" {
		return t.index.find(plain)
	}
	return ""
}
