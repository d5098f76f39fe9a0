package cursor

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/poll"
)

const storedFormat = 1

// Stored is a cursor as Kafka or a cache holds it.
type Stored struct {
	Format  int      `json:"sluice_cursor"`
	Columns Columns  `json:"columns"`
	After   Position `json:"after"`
}

// Encode gives the stored form of a position.
func (c Columns) Encode(after Position) []byte {
	value, _ := json.Marshal(Stored{storedFormat, c, after}) // a Position holds valid JSON
	return value
}

// Decode reads a stored cursor, whatever its columns.
func Decode(value []byte) (stored Stored, err error) {
	err = json.Unmarshal(value, &stored)
	switch {
	case stored.Format > storedFormat:
		return stored, &poll.Fault{
			Cause:  fmt.Sprintf("the stored cursor has format %d, and this version of Sluice reads format %d", stored.Format, storedFormat),
			Remedy: "run the version that wrote it", Unsafe: true,
		}
	case err != nil, stored.Format != storedFormat, stored.After != nil && len(stored.After) != len(stored.Columns):
		return stored, &poll.Fault{
			Cause:  "what is stored under the input's label is not a cursor",
			Remedy: "give the input another label, or replace the value with `sluice cursor set`", Unsafe: true,
		}
	}
	return stored, nil
}

// Decode reads a stored cursor that must be on these columns.
func (c Columns) Decode(value []byte) (Position, error) {
	stored, err := Decode(value)
	if err == nil && stored.After != nil && !slices.EqualFunc(stored.Columns, c, strings.EqualFold) {
		return nil, &poll.Fault{
			Cause:  fmt.Sprintf("the stored cursor is on the columns %v, but cursor.columns is %v", stored.Columns, c),
			Remedy: "put cursor.columns back, or say where the new cursor begins with `sluice cursor set`", Unsafe: true,
		}
	}
	return stored.After, err
}
