// Package table holds reference rows for lookup. Rows stay as JSON in one block of memory, with an index that holds no
// pointers, so a table takes little more than its own size and costs the garbage collector nothing.
package table

import (
	"encoding/binary"
	"errors"
	"hash/maphash"
	"math/bits"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/jsonscan"
	"github.com/sluice/sluice/internal/rules/value"
)

// Table never changes, and goroutines may share it.
type Table struct {
	// entries holds each row's key and JSON, each with its length before it. An entry with empty JSON is an alias:
	// its key is another spelling of the next entry's key, such as 7 for 7.00.
	entries []byte
	slots   []uint32 // an open-addressed index of entries: an offset plus 1, or 0
	seed    maphash.Seed
	rows    int
}

// Load indexes a JSON list of rows by one of their columns, whose name may be in any letter case.
func Load(snapshot []byte, keyColumn string) (*Table, error) {
	t := &Table{entries: make([]byte, 0, len(snapshot)+len(snapshot)/4), seed: maphash.MakeSeed()}
	var arena value.Arena
	var buffer []byte
	keys, rowNumber := 0, 0
	err := arena.EachElement(value.View(snapshot), func(row *value.Value) error {
		rowNumber++
		key, err := keyOf(row, keyColumn)
		if key == nil {
			return err
		}
		if plain := plainSpelling(&arena, key); plain != "" {
			t.add(plain, nil)
			keys++
		}
		buffer, err = arena.AppendJSON(buffer[:0], row)
		t.add(key.Text(), buffer)
		keys, t.rows = keys+1, t.rows+1
		return err
	})
	if syntax, ok := errors.AsType[*jsonscan.SyntaxError](err); ok {
		return nil, fault.New(fault.JSON, "the table is not a JSON list of rows: %v", syntax)
	} else if err != nil {
		e := fault.From(err)
		e.Row = rowNumber
		return nil, e
	}
	if len(t.entries) >= 1<<32-1 {
		return nil, fault.New(fault.Limit, "the table takes more than 4 GiB")
	}
	if cap(t.entries) > len(t.entries)+len(t.entries)/4 {
		t.entries = slices.Clone(t.entries)
	}
	if err := t.index(keys, keyColumn); err != nil {
		return nil, err
	}
	return t, nil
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

func (t *Table) add(key string, row []byte) {
	t.entries = append(binary.AppendUvarint(t.entries, uint64(len(key))), key...)
	t.entries = append(binary.AppendUvarint(t.entries, uint64(len(row))), row...)
}

// field gives the key or row at an offset, and the offset of the next.
func (t *Table) field(offset int) (string, int) {
	size, width := binary.Uvarint(t.entries[offset:])
	end := offset + width + int(size)
	return value.View(t.entries[offset+width : end]), end
}

func (t *Table) index(keys int, keyColumn string) error {
	t.slots = make([]uint32, 1<<bits.Len(uint(keys+keys/2)))
	for offset, rowNumber := 0, 1; offset < len(t.entries); {
		key, rowAt := t.field(offset)
		slot := t.slot(key)
		if *slot != 0 {
			return &fault.Error{Row: rowNumber, Kind: fault.Rule, Cause: "an earlier row has the same " + keyColumn}
		}
		*slot = uint32(offset + 1)
		var row string
		if row, offset = t.field(rowAt); row != "" {
			rowNumber++
		}
	}
	return nil
}

// slot gives the key's slot, or the free one where it belongs.
func (t *Table) slot(key string) *uint32 {
	mask := uint64(len(t.slots) - 1)
	for i := maphash.String(t.seed, key) & mask; ; i = (i + 1) & mask {
		if t.slots[i] == 0 {
			return &t.slots[i]
		}
		if found, _ := t.field(int(t.slots[i] - 1)); found == key {
			return &t.slots[i]
		}
	}
}

// Len is the number of rows.
func (t *Table) Len() int { return t.rows }

// Find gives the JSON of a key's row, or "". A number matches text with the same digits, and any number of equal value.
func (t *Table) Find(arena *value.Arena, key *value.Value) string {
	offset := *t.slot(key.Text())
	if offset == 0 {
		plain := plainSpelling(arena, key)
		if offset = *t.slot(plain); plain == "" || offset == 0 {
			return ""
		}
	}
	for row, next := "", int(offset-1); ; {
		_, next = t.field(next)
		if row, next = t.field(next); row != "" {
			return row
		}
	}
}
