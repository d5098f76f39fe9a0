package cursor

import (
	"fmt"
	"strings"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/txn"
)

var _ txn.Placer = (*rowReader)(nil)

// Place names a row by the values of its cursor, since it has no offset.
func (r *rowReader) Place(row *record.Entry) string {
	values, err := r.id.Columns.After(row.Value)
	if err != nil {
		return record.Place(row)
	}
	terms := make([]string, len(values))
	for i, value := range values {
		terms[i] = fmt.Sprintf("%s = %s", r.id.Columns[i], value)
	}
	return "the row with " + strings.Join(terms, " and ")
}
