// Package jsonscan is Sluice's one JSON reader. A single pass validates a text and notes where each value lies;
// nothing is decoded until it is asked for.
package jsonscan

import (
	"fmt"
	"math"
	"strings"
)

// MaxDepth is how deep lists and objects may nest.
const MaxDepth = 512

// Flags say how a value is spelled.
type Flags uint16

// The flags of a node.
const (
	Escaped     Flags = 1 << iota // a string with a backslash
	Unpaired                      // a string with half of a surrogate pair: valid JSON, but not text
	Spaced                        // a list or object with white space between its tokens
	EscapedKeys                   // an object with a backslash in a key, at any depth
)

// Node is where a value lies in the text.
type Node struct {
	Key, KeyEnd  uint32 // its key in an object, without the quotes
	Start, End   uint32
	First, Count uint32 // the members of a list or object, in Tape.Nodes
	Flags        Flags
	KeyPrint     uint16 // the Fingerprint of its key as spelled
}

// Fingerprint differs for most keys of an object, so that a search seldom compares text.
func Fingerprint(key string) uint16 {
	if key == "" {
		return 0
	}
	return uint16(len(key))<<11 ^ uint16(key[0])<<5 ^ uint16(key[len(key)-1])
}

// Tape holds the nodes of the texts scanned since Reset.
type Tape struct {
	Nodes []Node

	src         string
	bitmap      []byte // see buildBitmap
	open        []Node // members of containers that are still open; when one closes, its members move to Nodes together
	spaces      int    // runs of white space so far
	escapedKeys int    // keys with a backslash so far
	err         *SyntaxError
}

// SyntaxError says where a text stops being JSON. It never quotes the text.
type SyntaxError struct {
	Offset  int
	Problem string
	TooDeep bool
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("%s at byte %d", e.Problem, e.Offset) }

// Reset forgets all nodes.
func (t *Tape) Reset() {
	const keptNodes = 1 << 18 // release the memory that one huge text needed
	if cap(t.Nodes) > keptNodes || cap(t.open) > keptNodes {
		*t = Tape{}
	}
	t.Nodes, t.src = t.Nodes[:0], ""
}

// Scan validates src, which may start with a byte order mark, and gives the node of its value.
func (t *Tape) Scan(src string) (root int, err *SyntaxError) {
	before := len(t.Nodes)
	i := t.begin(src)
	if i >= 0 {
		i = t.members(i, topLevel, 0)
	}
	if err := t.finish(i); err != nil {
		t.Nodes = t.Nodes[:before]
		return 0, err
	}
	return t.root(), nil
}

// EachElement scans a list one element at a time, so that the tape stays small however long the list is.
// An element's nodes last until visit returns. It stops at the first error.
func (t *Tape) EachElement(src string, visit func(node int) error) error {
	i := t.begin(src)
	if i >= 0 && at(src, i) != '[' {
		i = t.expected(i, "a list")
	}
	if i >= 0 {
		i = t.skipSpace(i + 1)
	}
	for more := i >= 0 && at(src, i) != ']'; more; {
		t.Nodes = t.Nodes[:0]
		if i = t.members(i, topLevel, 1); i < 0 {
			break
		}
		if err := visit(t.root()); err != nil {
			return err
		}
		i = t.skipSpace(i)
		more = at(src, i) == ','
		if more {
			i++
		} else if at(src, i) != ']' {
			i = t.expected(i, "a comma or ]")
		}
	}
	if i >= 0 {
		i++
	}
	if err := t.finish(i); err != nil {
		return err
	}
	return nil
}

func (t *Tape) root() int {
	t.Nodes, t.open = append(t.Nodes, t.open[0]), t.open[:0]
	return len(t.Nodes) - 1
}

// begin gives the offset of the first token. Like every scanning method, it sets t.err and gives -1 on an error.
func (t *Tape) begin(src string) int {
	t.src, t.open, t.err = src, t.open[:0], nil
	if len(src) > math.MaxInt32 {
		return t.fail(math.MaxInt32, "more than 2 GiB of text")
	}
	if strings.HasPrefix(src, "\xff\xfe") || strings.HasPrefix(src, "\xfe\xff") {
		return t.fail(0, "UTF-16 where UTF-8 is wanted")
	}
	t.bitmap = buildBitmap(t.bitmap, src)
	return t.skipSpace(len(src) - len(strings.TrimPrefix(src, "\ufeff")))
}

func (t *Tape) finish(i int) *SyntaxError {
	if i >= 0 {
		if i = t.skipSpace(i); i < len(t.src) {
			t.fail(i, "more text after the value")
		}
	}
	return t.err
}

func (t *Tape) fail(i int, problem string) int {
	t.err = &SyntaxError{Offset: i, Problem: problem}
	return -1
}

func (t *Tape) expected(i int, what string) int {
	switch {
	case t.src == "":
		return t.fail(0, "no text")
	case i >= len(t.src):
		return t.fail(len(t.src), "cut off")
	}
	return t.fail(i, "expected "+what)
}
