// Package cursor holds a poller's place in a table: its values, its stored form, and how it is kept in a cache
// or committed with the rows.
package cursor

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/poll"
	"github.com/sluice/sluice/internal/poll/dberr"
)

// Position is the values of the cursor's columns in the last row read, as that row's JSON has them. The next row is
// the first one after it. A nil Position is before every row.
type Position []json.RawMessage

// Start is where a new cursor begins.
type Start struct {
	Latest bool     // after the rows that are there now
	After  Position // otherwise
}

// The words that stand for a Start.
const (
	Earliest = "earliest"
	Latest   = "latest"
)

// ParseStart reads Earliest, Latest or a list of values.
func ParseStart(given any, columns Columns) (start Start, err error) {
	values, isList := given.([]any)
	switch {
	case !isList && (given == Earliest || given == Latest):
		return Start{Latest: given == Latest}, nil
	case len(values) != len(columns):
		return start, fmt.Errorf("give %s, %s, or a list with one value for each of %v", Earliest, Latest, columns)
	}
	for i, value := range values {
		switch value.(type) {
		case string, bool, int, int64, uint64, float64, json.Number:
		default: // also a time that YAML has parsed, which has lost its spelling and gained a zone
			return start, fmt.Errorf("the value for %q must be a number, or text in quotes", columns[i])
		}
		written, err := json.Marshal(value)
		if err != nil {
			return start, fmt.Errorf("the value for %q: %w", columns[i], err)
		}
		start.After = append(start.After, written)
	}
	return start, nil
}

// Reader is a source that reads only the rows after a position, and moves it on.
type Reader interface {
	poll.Source
	Columns() Columns
	// Seek makes the next poll begin after a position.
	Seek(Position)
	// Resolve gives the position that start stands for, once the database has accepted it.
	Resolve(ctx context.Context, start Start) (Position, error)
}

// Columns names the columns of a cursor, in order.
type Columns []string

func (c Columns) String() string { return "[" + strings.Join(c, ", ") + "]" }

// Find gives the place of each column among names. Letter case counts only where it tells two names apart.
func (c Columns) Find(names []string) ([]int, error) {
	places := make([]int, len(c))
	for i, column := range c {
		if places[i] = slices.Index(names, column); places[i] >= 0 {
			continue
		}
		alike := func(name string) bool { return strings.EqualFold(name, column) }
		if places[i] = slices.IndexFunc(names, alike); places[i] < 0 || slices.ContainsFunc(names[places[i]+1:], alike) {
			return nil, &dberr.Fault{
				Cause:  fmt.Sprintf("the cursor column %q is not among the query's columns %v", column, Columns(names)),
				Remedy: "select it, or correct cursor.columns",
			}
		}
	}
	return places, nil
}

// After gives the position of a row that a Reader has emitted.
func (c Columns) After(row []byte) (Position, error) {
	var values map[string]json.RawMessage
	if err := json.Unmarshal(row, &values); err != nil {
		return nil, fmt.Errorf("the cursor cannot be read from its row: %w", err)
	}
	names := slices.Sorted(maps.Keys(values))
	places, err := c.Find(names)
	position := make(Position, len(places))
	for i, place := range places {
		position[i] = values[names[place]]
	}
	return position, err
}

// Equal says whether two positions are spelled alike.
func (p Position) Equal(other Position) bool {
	return slices.EqualFunc(p, other, func(a, b json.RawMessage) bool { return bytes.Equal(a, b) })
}
