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
	columns    []string // the cursor's, quoted
	conditions []string
	args       []any // the query's own, then ours in the order of the text
}

func (s *statement) bind(value any) string {
	s.args = append(slices.Clip(s.args), value)
	return s.Placeholder(len(s.args))
}

func (s *statement) where(condition string) *statement {
	s.conditions = append(s.conditions, condition)
	return s
}

// after keeps the rows after values, and all of them if there are none.
func (s *statement) after(values []any) *statement {
	if values == nil {
		return s
	}
	return s.where(s.compare(s.columns, ">", ">", values))
}

// upTo keeps the rows before values, and the row at them.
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

// compare orders rows against values. Each database uses its index for only one of the two forms.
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

// text puts the query on lines of its own, since it may end in a comment.
func (s *statement) text(selected, tail string) string {
	text := "SELECT " + selected + " FROM (\n" + s.query + "\n) sluice_rows"
	if len(s.conditions) > 0 {
		text += " WHERE " + strings.Join(s.conditions, " AND ")
	}
	return text + " " + tail
}
