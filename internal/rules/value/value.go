// Package value holds the values that rules compute with. A value parsed from JSON keeps its original text and is
// decoded only when needed, so copying it is exact and cheap. A nil *Value is the rule language's nil.
package value

import (
	"math/big"
	"time"
	"unicode/utf8"
	"unsafe"

	"github.com/cockroachdb/apd/v3"

	"github.com/sluice/sluice/internal/rules/jsonscan"
)

type flags uint8

const (
	pending flags = 1 << iota // raw is not yet decoded into the fields below it
	spaced                    // raw is a list or object that is not compact
	decimal                   // a number that keeps its scale
	inexact                   // a number that has been through floating point
)

// Value lives until its arena is reset, unless it is frozen.
type Value struct {
	kind  Kind
	flags flags
	node  uint32 // a pending list or object: its place on the arena's tape
	raw   string // the JSON that it was read from, if any

	text     string // text, a number's digits, or the whole document of a pending list or object
	num, den int64  // a small number is num/den; a time is seconds and nanoseconds; a duration is nanoseconds
	items    []Item
	rare     *rare
	arena    *Arena
}

// rare holds the fields that few values need, which keeps Value small.
type rare struct {
	fraction *big.Rat     // a number that does not fit num and den
	decimal  *apd.Decimal // a decimal that does not fit num and den
	zone     *time.Location
	index    map[string]int // a wide object's keys
	opaque   any
}

// Item is a member of an object or, with no key, of a list.
type Item struct {
	Key   string
	Value *Value
}

// The values that need no arena.
var (
	True            = &Value{kind: Bool, raw: "true"}
	False           = &Value{kind: Bool, raw: "false"}
	TombstoneResult = &Value{kind: Tombstone}
	DropResult      = &Value{kind: Drop}
)

// BoolOf gives True or False.
func BoolOf(b bool) *Value {
	if b {
		return True
	}
	return False
}

// NewSecret gives a value that nothing can write out.
func NewSecret(key string) *Value { return &Value{kind: Secret, rare: &rare{opaque: key}} }

// NewOpaque wraps a prepared argument.
func NewOpaque(payload any) *Value { return &Value{kind: Opaque, rare: &rare{opaque: payload}} }

// Payload gives what NewOpaque or NewSecret wrapped.
func (v *Value) Payload() any { return v.rare.opaque }

// Kind gives the value's one kind.
func (v *Value) Kind() Kind {
	if v == nil {
		return Nil
	}
	return v.kind
}

// Is says whether the value has one of the kinds.
func (v *Value) Is(kinds Kind) bool { return v.Kind()&kinds != 0 }

// Text gives text or binary data as it is, and a number as its digits.
func (v *Value) Text() string {
	if v.kind&(Text|Bytes) != 0 && v.flags&pending == 0 {
		return v.text
	}
	return v.decodeText()
}

func (v *Value) decodeText() string {
	switch {
	case v.kind == Number:
		return v.digits()
	case v.kind&(Text|Bytes) == 0:
		return ""
	}
	v.text = v.arena.unescape(v.raw[1 : len(v.raw)-1])
	v.flags &^= pending
	return v.text
}

// Text wraps a string that is known to be UTF-8.
func (a *Arena) Text(text string) *Value {
	v := a.new(Text)
	v.text = text
	return v
}

// TextOrBytes wraps a string that may not be UTF-8.
func (a *Arena) TextOrBytes(data string) *Value {
	v := a.Text(data)
	a.SpendBytes(len(data))
	if !utf8.ValidString(data) {
		v.kind = Bytes
	}
	return v
}

// View gives data as a string without a copy. Nothing may write to data while the string is in use.
func View(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

// Parse validates a JSON text and gives its value, which points into src.
func (a *Arena) Parse(src string) (*Value, *jsonscan.SyntaxError) {
	before := len(a.tape.Nodes)
	root, err := a.tape.Scan(src)
	if err != nil {
		return nil, err
	}
	a.Spend((len(a.tape.Nodes) - before) / 2)
	return a.read(src, uint32(root)), nil
}

// EachElement parses a JSON list of any length in little memory: it resets the arena for each element.
func (a *Arena) EachElement(src string, visit func(*Value) error) error {
	return a.tape.EachElement(src, func(node int) error {
		a.resetValues(MaxSteps)
		err := visit(a.read(src, uint32(node)))
		if a.Exhausted() {
			return ErrExhausted()
		}
		return err
	})
}

// read gives the value of a node of src.
func (a *Arena) read(src string, node uint32) *Value {
	n := &a.tape.Nodes[node]
	raw := src[n.Start:n.End]
	var v *Value
	switch raw[0] {
	case 'n':
		return nil
	case 't':
		return True
	case 'f':
		return False
	case '"':
		v = a.Text(raw[1 : len(raw)-1])
		if n.Flags&jsonscan.Escaped != 0 {
			v.flags = pending
			if n.Flags&jsonscan.Unpaired != 0 {
				v.kind = Bytes
			}
		}
	case '[', '{':
		v = a.new(Object)
		if raw[0] == '[' {
			v.kind = List
		}
		v.text, v.node, v.flags = src, node, pending
		if n.Flags&jsonscan.Spaced != 0 {
			v.flags |= spaced
		}
	default:
		v = a.new(Number)
		v.flags = pending
	}
	v.raw = raw
	return v
}
