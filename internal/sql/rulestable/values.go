package rulestable

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/sql"
)

// flagWords is how a column of text spells true and false.
type flagWords struct{ yes, no string }

var (
	knownFlagWords = []flagWords{
		{"Y", "N"}, {"y", "n"}, {"true", "false"}, {"TRUE", "FALSE"}, {"True", "False"}, {"t", "f"}, {"T", "F"},
		{"yes", "no"}, {"YES", "NO"}, {"Yes", "No"}, {"on", "off"}, {"ON", "OFF"}, {"1", "0"},
	}
	quotedWord = regexp.MustCompile(`'(\w+)'`)
)

// wordsOf finds how a column spells its flags: from the labels of an enum, its default, or its rows. Other programs and
// the job's query may know only that spelling.
func (t *Table) wordsOf(name string) flagWords {
	column := t.column(name)
	var seen []string
	for _, match := range quotedWord.FindAllStringSubmatch(column.Type+column.Default, -1) {
		seen = append(seen, match[1])
	}
	for _, id := range slices.Sorted(maps.Keys(t.stored)) {
		seen = append(seen, t.stored[id][0].cells[t.places[name]].text)
	}
	for _, word := range append(seen, column.Default) { // MySQL's catalog gives a default without its quotes.
		if i := slices.IndexFunc(knownFlagWords, func(w flagWords) bool { return word == w.yes || word == w.no }); i >= 0 {
			return knownFlagWords[i]
		}
	}
	return flagWords{"1", "0"}
}

// binder gives the values to bind for a rule's own columns.
type binder struct {
	*Table
	words map[string]flagWords // It has the flags whose column holds text.
}

func (t *Table) newBinder() binder {
	b := binder{t, map[string]flagWords{}}
	for _, name := range []string{"stop", "enabled"} {
		if t.has(name) && t.column(name).HoldsText() {
			b.words[name] = t.wordsOf(name)
		}
	}
	return b
}

func (b binder) value(r *Row, name string) any {
	switch text := r.Spelling(name); {
	case name == "stop", name == "enabled":
		return b.flag(name, text == "true")
	case text == "" && b.column(name).Nullable:
		return nil
	default:
		return text // Each database converts it for a column of numbers.
	}
}

func (b binder) flag(name string, set bool) any {
	words, isText := b.words[name]
	switch {
	case isText && set:
		return words.yes
	case isText:
		return words.no
	case set:
		return b.digit(1)
	}
	return b.digit(0)
}

// digit suits a boolean, a BIT and a number. PostgreSQL reads each of those from text, but in MySQL a BIT would take
// the code of the character.
func (b binder) digit(n int64) any {
	if b.query.Driver == sql.Postgres {
		return "01"[n : n+1]
	}
	return n
}

// noStamp gives the value of a stamp of deletion for a rule that is not deleted. Where it cannot be NULL, the job's
// query may test for one of several spellings, so that of a live row is copied.
func (b binder) noStamp(name string) any {
	if b.column(name).Nullable && isNull(b.column(name).Default) {
		return nil
	}
	for _, r := range b.Selected {
		if rows := b.stored[r.ID]; len(rows) == 1 && !b.isStamped(rows[0], name) {
			live := rows[0].cells[b.places[name]]
			value, _ := sql.BindValue(live.kind, live.json) // It fails only for NULL, which nil stands for.
			return value
		}
	}
	if b.column(name).HoldsNumber() {
		return b.digit(0)
	}
	return "1970-01-01 00:00:01"
}

func isNull(expression string) bool { return expression == "" || strings.EqualFold(expression, "null") }
