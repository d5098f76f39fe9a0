package cursor

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/poll/dberr"
)

const storedFormat = 1

// Identity says whose a cursor is and what it is on. The query is no part of it, so that it may be edited.
type Identity struct {
	// Job is the transactional_id of the output that commits the cursor. In a cache, whose own name for the
	// job keeps it apart, it is empty.
	Job     string  `json:"job,omitempty"`
	Columns Columns `json:"columns"`
}

// Stored is a cursor as Kafka or a cache holds it.
type Stored struct {
	Format int `json:"sluice_cursor"`
	Identity
	After Position `json:"after"`
}

// Encode gives the stored form of a position.
func (id Identity) Encode(after Position) []byte {
	value, _ := json.Marshal(Stored{storedFormat, id, after}) // a Position holds valid JSON
	return value
}

// Decode reads a stored cursor, whatever its identity.
func Decode(value []byte) (stored Stored, err error) {
	err = json.Unmarshal(value, &stored)
	switch {
	case stored.Format > storedFormat:
		return stored, &dberr.Fault{
			Cause:  fmt.Sprintf("the stored cursor has format %d, and this version of Sluice reads format %d", stored.Format, storedFormat),
			Remedy: "run the version that wrote it", Unsafe: true,
		}
	case err != nil, stored.Format != storedFormat, stored.After != nil && len(stored.After) != len(stored.Columns):
		return stored, &dberr.Fault{
			Cause:  "what is stored under the input's label is not a cursor",
			Remedy: "give the input another label, or replace the value with `sluice cursor set`", Unsafe: true,
		}
	}
	return stored, nil
}

// Decode reads a stored cursor that must have this identity.
func (id Identity) Decode(value []byte) (Position, error) {
	stored, err := Decode(value)
	if err != nil {
		return nil, err
	}
	if err := stored.CheckJob(id.Job); err != nil {
		return nil, err
	}
	if stored.After != nil && !slices.EqualFunc(stored.Columns, id.Columns, strings.EqualFold) {
		return nil, &dberr.Fault{
			Cause:  fmt.Sprintf("the stored cursor is on the columns %v, but cursor.columns is %v", stored.Columns, id.Columns),
			Remedy: "put cursor.columns back, or say where the new cursor begins with `sluice cursor set`", Unsafe: true,
		}
	}
	return stored.After, nil
}

// CheckJob refuses the cursor of another job. Each of the two would skip the rows that the other has read.
func (id Identity) CheckJob(job string) error {
	if id.Job == job {
		return nil
	}
	return &dberr.Fault{
		Cause:  fmt.Sprintf("the cursor stored under the input's label belongs to the job with transactional_id %q, not to %q", id.Job, job),
		Remedy: "give the input a label of its own or, if the job was only renamed, take the cursor over with `sluice cursor set`", Unsafe: true,
	}
}
