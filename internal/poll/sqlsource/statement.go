package sqlsource

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/sql"
)

// statement builds a SELECT around the user's query. Values are always bound, and names always quoted.
type statement struct {
	sql.Syntax
	query      string
	columns    []string // These are the cursor's columns, quoted.
	conditions []string
	args       []any // The user's arguments come first, then ours in the order of their placeholders.
}

func (s *statement) bind(value any) string {
	s.args = append(slices.Clip(s.args), value)
	return s.Placeholder(len(s.args))
}

func (s *statement) where(condition string) *statement {
	s.conditions = append(s.conditions, condition)
	return s
}

// after keeps the rows that sort after values. If values is nil, it keeps every row.
func (s *statement) after(values []any) *statement {
	if values == nil {
		return s
	}
	return s.where(s.compare(s.columns, ">", ">", values))
}

// upTo keeps the rows that sort before values or equal them.
func (s *statement) upTo(values []any) *statement {
	return s.where(s.compare(s.columns, "<", "<=", values))
}

// at keeps the rows whose first columns have these values.
func (s *statement) at(values []any) *statement {
	for i, value := range values {
		s.where(s.columns[i] + " = " + s.bind(value))
	}
	return s
}

// withNull keeps the rows that have NULL in one of the columns.
func (s *statement) withNull(columns []string) *statement {
	return s.where("(" + strings.Join(columns, " "+s.IsNull+" OR ") + " " + s.IsNull + ")")
}

// compare writes (a, b) > (?, ?), or else a > ? OR a = ? AND b > ?. Each database uses its index for only one form.
func (s *statement) compare(columns []string, strict, last string, values []any) string {
	if len(columns) == 1 {
		return columns[0] + " " + last + " " + s.bind(values[0])
	}
	if s.RowValues {
		bound := make([]string, len(values))
		for i, value := range values {
			bound[i] = s.bind(value)
		}
		return "(" + strings.Join(columns, ", ") + ") " + last + " (" + strings.Join(bound, ", ") + ")"
	}
	beyond := columns[0] + " " + strict + " " + s.bind(values[0])
	level := columns[0] + " = " + s.bind(values[0])
	return "(" + beyond + " OR " + level + " AND " + s.compare(columns[1:], strict, last, values[1:]) + ")"
}

// list gives the cursor's columns, each followed by suffix.
func (s *statement) list(suffix string) string {
	return strings.Join(s.columns, suffix+", ") + suffix
}

// text gives the whole statement. The user's query has lines of its own, since it may end in a comment.
func (s *statement) text(selected, tail string) string {
	text := "SELECT " + selected + " FROM (\n" + s.query + "\n) sluice_rows"
	if len(s.conditions) > 0 {
		text += " WHERE " + strings.Join(s.conditions, " AND ")
	}
	return text + " " + tail
}
