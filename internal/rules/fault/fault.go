// Package fault holds the one error type of the rule engine, so that each layer can add what it knows to it.
package fault

import (
	"errors"
	"fmt"
	"strings"
)

// Kind is a short name for a cause. There are few, so it can be a metric's label.
type Kind string

// The kinds of cause.
const (
	Rule      Kind = "rule"       // a mistake in the rule itself
	JSON      Kind = "json"       // broken JSON
	Tombstone Kind = "tombstone"  // `this` was read on a tombstone
	Type      Kind = "type"       // a value of the wrong type
	Number    Kind = "number"     // overflow, division by zero, or a result that rounding would decide
	Argument  Kind = "argument"   // the right type, but not a date, an address, a pattern...
	NilResult Kind = "nil_result" // a transform gave nil
	Topic     Kind = "topic"      // no legal topic name
	Limit     Kind = "limit"      // a stated limit was passed
	Fail      Kind = "fail"       // the rule called fail()
	NoRule    Kind = "no_rule"    // no rule names the record's topic
	Withdrawn Kind = "withdrawn"  // a held change disables or deletes the rule, and it would have matched
	Kept      Kind = "kept"       // in a replay, a rule that the record is owed is disabled or gone
	Internal  Kind = "internal"   // a bug in the engine
)

// Error is why a rule was refused, or why it failed on a record. Only Detail may hold a record's values.
type Error struct {
	Rule     string `json:"rule,omitempty"`     // the rule's id
	Row      int    `json:"row,omitempty"`      // its place in the snapshot, from 1; set when it has no id
	Column   string `json:"column,omitempty"`   // such as "filter"
	Text     string `json:"source,omitempty"`   // the column's text
	Position int    `json:"position,omitempty"` // a character of Text, from 1; 0 if the error has no position
	Kind     Kind   `json:"kind"`
	Cause    string `json:"cause"`
	Hint     string `json:"hint,omitempty"`
	Detail   string `json:"-"` // a message that the rule computed for fail()

	Undecodable bool     `json:"-"` // the record's value cannot be read as JSON, which is no rule's fault
	Swap        []string `json:"-"` // the rules of a held change, which are owed in place of Rule
	Absent      []string `json:"-"` // with Kept, the rules that stay owed; if it and Swap are nil, all do
}

// New gives an error that has no rule, column or position yet.
func New(kind Kind, format string, args ...any) *Error {
	return &Error{Kind: kind, Cause: fmt.Sprintf(format, args...)}
}

// From gives the Error that err wraps. If there is none, it makes one with err's text as the cause.
func From(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	return &Error{Kind: Rule, Cause: err.Error()}
}

// Hinted adds what the author can do about it.
func (e *Error) Hinted(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return e
}

// At sets the position from an offset in characters, unless it is set already.
func (e *Error) At(offset int) *Error {
	if e.Position == 0 {
		e.Position = offset + 1
	}
	return e
}

// Error gives one line that is safe to log.
func (e *Error) Error() string { return e.line(e.Cause) }

// Detailed is Error with the message that the rule computed for fail(), which may quote the record.
// Use it in dead letters and for people who can see the record anyway, but never in a log.
func (e *Error) Detailed() string {
	if e.Detail == "" {
		return e.Error()
	}
	return e.line(e.Detail)
}

// ReadsLike says whether Detailed gives the same text for both, at far less than the cost of making it.
func (e *Error) ReadsLike(other *Error) bool {
	return e.Rule == other.Rule && e.Row == other.Row && e.Column == other.Column && e.Text == other.Text && e.Position == other.Position &&
		e.Cause == other.Cause && e.Hint == other.Hint && e.Detail == other.Detail
}

func (e *Error) line(cause string) string {
	if e.Hint == "" {
		return e.location() + cause
	}
	return e.location() + cause + "; " + e.Hint
}

func (e *Error) location() string {
	var parts []string
	if e.Rule != "" {
		parts = append(parts, fmt.Sprintf("rule %q", e.Rule))
	} else if e.Row > 0 {
		parts = append(parts, fmt.Sprintf("row %d", e.Row))
	}
	if e.Position > 0 && e.Column != "" {
		line, column := e.LineColumn()
		parts = append(parts, fmt.Sprintf("%s at %d:%d", e.Column, line, column))
	} else if e.Column != "" {
		parts = append(parts, e.Column)
	}
	if len(parts) == 0 {
		return ""
	}
	return strings.Join(parts, ", ") + ": "
}

// List is every fault of a snapshot.
type List []*Error

// Error shows only the first few errors, so that a table full of bad rules is still one line in the log.
func (l List) Error() string {
	const shown = 3
	var lines []string
	for _, e := range l[:min(len(l), shown)] {
		lines = append(lines, e.Error())
	}
	if len(l) > shown {
		lines = append(lines, fmt.Sprintf("and %d more", len(l)-shown))
	}
	return strings.Join(lines, " | ")
}

// Unwrap lets errors.As find the first.
func (l List) Unwrap() []error {
	errs := make([]error, len(l))
	for i, e := range l {
		errs[i] = e
	}
	return errs
}
