package row

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/value"
)

type setter func(*Rule, *value.Value) *fault.Error

var columns = map[string]setter{
	"id":             setID,
	"source_topic":   text(func(r *Rule) *string { return &r.SourceTopic }, value.Number),
	"explode":        text(func(r *Rule) *string { return &r.Explode }, value.Number|value.Bool),
	"vars":           text(func(r *Rule) *string { return &r.Vars }, value.Number|value.Bool),
	"filter":         text(func(r *Rule) *string { return &r.Filter }, value.Number|value.Bool),
	"transform":      text(func(r *Rule) *string { return &r.Transform }, value.Number|value.Bool),
	"target_topic":   text(func(r *Rule) *string { return &r.TargetTopic }, value.Number),
	"target_key":     text(func(r *Rule) *string { return &r.TargetKey }, value.Number|value.Bool),
	"target_headers": text(func(r *Rule) *string { return &r.TargetHeaders }, value.Number|value.Bool),
	"priority":       setPriority,
	"stop":           flag(func(r *Rule) *bool { return &r.Stop }),
	"enabled":        flag(func(r *Rule) *bool { return &r.Enabled }),
}

// setColumn sets one of a rule's own columns, and says how to mend a cell of the wrong type.
func setColumn(r *Rule, name string, v *value.Value) *fault.Error {
	if isBase64(name, v) {
		return fault.New(fault.Rule, "the column holds Base64, as a binary column gives it").
			Hinted("%s, convert_from(%s, 'UTF8') in PostgreSQL", castHint(name), name)
	}
	err := columns[name](r, v)
	if err != nil && v.Is(value.List|value.Object) {
		err.Hint = "in YAML, put a value that starts with { or [ in quotes; if the column's type is JSON, " + castHint(name) + ", " + name + "::text in PostgreSQL"
	}
	return err
}

// errUnknownColumn is for a row that has a value in the column, which its author expects to have an effect.
func errUnknownColumn(name string) *fault.Error {
	err := fault.New(fault.Rule, "unknown column %q", name)
	if nearest := fault.Nearest(strings.ToLower(name), slices.Collect(maps.Keys(columns))); nearest != "" {
		return err.Hinted("did you mean %s?", nearest)
	}
	return err.Hinted("leave it out of the query, or rename it: with AS in SQL, with projection in MongoDB; the columns are id, " +
		"source_topic, explode, vars, filter, transform, target_topic, target_key, target_headers, priority, stop and enabled")
}

// clean gives a copy of a cell without the white space and byte order mark around it, and with Unix line endings.
func clean(text string) string {
	text = strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' })
	return strings.Clone(strings.ReplaceAll(text, "\r\n", "\n"))
}

func isUnset(v *value.Value) bool { return v == nil || v.Is(value.Text) && clean(v.Text()) == "" }

// spelling gives a scalar as text, since YAML turns `filter: true` into a bool.
func spelling(v *value.Value) string {
	switch v {
	case value.True:
		return "true"
	case value.False:
		return "false"
	}
	return clean(v.Text())
}

func text(field func(*Rule) *string, also value.Kind) setter {
	return func(r *Rule, v *value.Value) *fault.Error {
		if !v.Is(value.Text | also) {
			return fault.New(fault.Rule, "the column must hold text, not %s", v.Kind())
		}
		*field(r) = spelling(v)
		return nil
	}
}

func setID(r *Rule, v *value.Value) *fault.Error {
	const longest = 200 // it goes into headers and metric labels
	if !v.Is(value.Text | value.Number) {
		return fault.New(fault.Rule, "an id must be text or a number, not %s", v.Kind())
	}
	id := spelling(v)
	if len(id) > longest || strings.ContainsFunc(id, unicode.IsControl) {
		return fault.New(fault.Rule, "an id must be one line of at most %d bytes", longest)
	}
	r.ID = id
	return nil
}

func setPriority(r *Rule, v *value.Value) *fault.Error {
	var arena value.Arena
	n, ok := arena.ParseNumber(spelling(v))
	if ok {
		r.Priority, ok = n.Int()
	}
	if !ok {
		return fault.New(fault.Rule, "the column must hold a whole number")
	}
	return nil
}

// booleans holds the ways that stores spell true and false. They include MySQL's BIT(1), as a raw byte and as Base64.
var booleans = map[string]bool{
	"1": true, "1.0": true, "true": true, "t": true, "y": true, "yes": true, "on": true, "\x01": true, "aq==": true, "b'1'": true,
	"0": false, "0.0": false, "false": false, "f": false, "n": false, "no": false, "off": false, "\x00": false, "aa==": false, "b'0'": false,
}

func flag(field func(*Rule) *bool) setter {
	return func(r *Rule, v *value.Value) *fault.Error {
		set, ok := booleans[strings.ToLower(spelling(v))]
		if !ok {
			return fault.New(fault.Rule, "the column must hold a boolean").Hinted("write 1 or 0, true or false, Y or N")
		}
		*field(r) = set
		return nil
	}
}
