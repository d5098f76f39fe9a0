// Package rulestable writes rules into the SQL table that a job polls. The job's own query says what the rules are,
// before a write and after it, so a write commits only if the job will read exactly the text that was meant.
package rulestable

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/rules"
	"github.com/sluice/sluice/internal/rules/row"
)

// Columns are a rule's own columns, in the order in which people read them.
var Columns = []string{
	"id", "source_topic", "explode", "vars", "filter", "transform", "target_topic", "target_key", "target_headers", "priority", "stop", "enabled",
}

// Row is a rule in a table or a file. It may be broken, since mending it is one reason to write the table.
type Row struct {
	rules.Rule
	Faults rules.Errors // These are of its cells. Its expressions have not been compiled.
	// Unread holds each cell with a value that Rule does not have: those of other columns, and those with a fault.
	// The names are in lower case.
	Unread map[string]json.RawMessage

	object []byte // This is the JSON that it was read from.
}

// ReadRows reads a JSON list of rules, in the order in which they run. It keeps each of the rows that share an id, and
// gives those that have none apart.
func ReadRows(list []byte) (rows, nameless []*Row, err error) { return readRows(list, readRow) }

func readRows(list []byte, read func(object []byte) *Row) (rows, nameless []*Row, err error) {
	var objects []json.RawMessage
	if err := json.Unmarshal(list, &objects); err != nil || objects == nil {
		if _, malformed := row.Read(list); malformed != nil { // The engine's message says where the text goes wrong.
			return nil, nil, malformed
		}
		return nil, nil, errors.Join(errors.New("expected a JSON list of rules"), err)
	}
	for i, object := range objects {
		switch r := read(object); {
		case r.ID != "":
			rows = append(rows, r)
		case len(r.Faults) > 0:
			for _, fault := range r.Faults {
				fault.Row = i + 1
			}
			nameless = append(nameless, r)
		}
	}
	slices.SortStableFunc(rows, func(a, b *Row) int { return rules.Compare(a.Rule, b.Rule) })
	return rows, nameless, nil
}

// List gives rows as the JSON list that the engine reads.
func List(rows []*Row) []byte {
	list := []byte("[")
	for i, r := range rows {
		if i > 0 {
			list = append(list, ',')
		}
		list = append(list, r.object...)
	}
	return append(list, ']')
}

func readRow(object []byte) *Row {
	r := &Row{object: object}
	read, malformed := row.Read(List([]*Row{r}))
	if malformed != nil {
		r.Faults = rules.Errors{malformed}
	} else if len(read) > 0 { // The engine passes over an empty row.
		r.Rule, r.Faults = read[0].Rule, read[0].Faults
	}
	var cells map[string]json.RawMessage
	if json.Unmarshal(object, &cells) != nil { // It is no object, which Faults says.
		return r
	}
	for name, cell := range cells {
		name = strings.ToLower(strings.TrimSpace(name))
		isRead := slices.Contains(Columns, name) && !slices.ContainsFunc(r.Faults, func(e *rules.Error) bool { return e.Column == name })
		if isRead || TextOf(cell) == "" {
			continue
		}
		if r.Unread == nil {
			r.Unread = map[string]json.RawMessage{}
		}
		r.Unread[name] = cell
	}
	return r
}

// TextOf gives the text of a JSON string, nothing for null, and any other value as compact JSON.
func TextOf(cell json.RawMessage) string {
	var text string
	if json.Unmarshal(cell, &text) == nil {
		return text
	}
	var compact bytes.Buffer
	if json.Compact(&compact, cell) != nil {
		return string(cell)
	}
	return compact.String()
}

// Text gives one of the rule's own columns as the engine reads it, or as it is stored if the engine cannot.
func (r *Row) Text(column string) string {
	if cell, isUnread := r.Unread[column]; isUnread {
		return TextOf(cell)
	}
	switch column {
	case "id":
		return r.ID
	case "source_topic":
		return r.SourceTopic
	case "explode":
		return r.Explode
	case "vars":
		return r.Vars
	case "filter":
		return r.Filter
	case "transform":
		return r.Transform
	case "target_topic":
		return r.TargetTopic
	case "target_key":
		return r.TargetKey
	case "target_headers":
		return r.TargetHeaders
	case "priority":
		return strconv.FormatInt(r.Priority, 10)
	case "stop":
		return strconv.FormatBool(r.Stop)
	}
	return strconv.FormatBool(r.Enabled)
}

// Spelling gives the text to store so that the engine reads Text, which turns each \r\n into \n.
func (r *Row) Spelling(column string) string {
	return strings.ReplaceAll(r.Text(column), "\r\n", "\r\r\n")
}

var unset = &Row{Rule: rules.Rule{Enabled: true}}

// SetColumns names the rule's own columns that do not have their default, with the id first.
func (r *Row) SetColumns() []string { return r.Differences(unset) }

// Differences names the rule's own columns in which two rows differ.
func (r *Row) Differences(other *Row) (columns []string) {
	for _, column := range Columns {
		if r.Text(column) != other.Text(column) {
			columns = append(columns, column)
		}
	}
	return columns
}

// Fingerprint is a short hash of the rule's own columns, and empty for a nil row. Exported files keep it, so it must
// not change from one release to the next.
func (r *Row) Fingerprint() string {
	if r == nil {
		return ""
	}
	hash := sha256.New()
	for _, column := range r.SetColumns() {
		text := r.Text(column)
		fmt.Fprintf(hash, "%s %d %s", column, len(text), text)
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// ByID indexes rows. Of several with one id, it takes the first.
func ByID(rows []*Row) map[string]*Row {
	index := make(map[string]*Row, len(rows))
	for _, r := range slices.Backward(rows) {
		index[r.ID] = r
	}
	return index
}

// RowsOf gives the rows of rules that have been read.
func RowsOf(all []rules.Rule) []*Row {
	rows := make([]*Row, len(all))
	for i, rule := range all {
		object, _ := json.Marshal(rule) // It holds only texts, numbers and flags.
		rows[i] = &Row{Rule: rule, object: object}
	}
	return rows
}
