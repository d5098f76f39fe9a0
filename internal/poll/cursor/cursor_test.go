package cursor_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/poll/cursor"
)

var id = cursor.Identity{Columns: cursor.Columns{"updated_at", "id"}}

func TestTheStoredFormatIsPinned(t *testing.T) {
	const stored = `{"sluice_cursor":1,"columns":["updated_at","id"],"after":["2026-01-02 03:04:05.000006",18446744073709551615]}`
	position, err := id.Columns.After([]byte(`{"ID":18446744073709551615,"doc":{"id":1},"updated_at":"2026-01-02 03:04:05.000006"}`))
	require.NoError(t, err)
	assert.Equal(t, stored, string(id.Encode(position)))
	read, err := id.Decode([]byte(stored))
	require.NoError(t, err)
	assert.Equal(t, position, read)
	assert.Equal(t, `{"sluice_cursor":1,"columns":["updated_at","id"],"after":null}`, string(id.Encode(nil)))
	assert.Equal(t, `{"sluice_cursor":1,"job":"etl","columns":["id"],"after":null}`, string(cursor.Identity{Job: "etl", Columns: cursor.Columns{"id"}}.Encode(nil)))
}

func TestWhatIsNotThisCursorIsRefused(t *testing.T) {
	for stored, want := range map[string]string{
		`{"sluice_cursor":1,"columns":["id"],"after":[1]}`:                "the stored cursor is on the columns [id], but cursor.columns is [updated_at, id]",
		`{"sluice_cursor":1,"columns":["id","updated_at"],"after":[1,2]}`: "on the columns [id, updated_at]",
		`{"sluice_cursor":1,"job":"etl","columns":["id"],"after":null}`:   `belongs to the job with transactional_id "etl"`,
		`{"sluice_cursor":2,"columns":{}}`:                                "has format 2",
		`{"sluice_cursor":1,"columns":["updated_at","id"],"after":[1]}`:   "is not a cursor",
		`{"sluice_cursor":1,"columns":["upd`:                              "is not a cursor",
		`{}`:                                                              "is not a cursor",
		``:                                                                "is not a cursor",
	} {
		_, err := id.Decode([]byte(stored))
		assert.ErrorContains(t, err, want, stored)
	}
	_, err := id.Decode([]byte(`{"sluice_cursor":1,"columns":["id"],"after":null}`))
	assert.NoError(t, err, "a cursor that has not moved suits any columns")
}

func TestAColumnIsNotGuessedAmongNamesThatDifferOnlyInCase(t *testing.T) {
	places, err := cursor.Columns{"ID", "at"}.Find([]string{"AT", "Id", "ID"})
	require.NoError(t, err)
	assert.Equal(t, []int{2, 0}, places)
	_, err = cursor.Columns{"id"}.Find([]string{"Id", "ID"})
	assert.ErrorContains(t, err, `"id" is not among the query's columns [Id, ID]`)
}
