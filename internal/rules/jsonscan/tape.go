// Package jsonscan is Sluice's one JSON reader. A single pass validates a text and notes where each value lies;
// nothing is decoded until it is asked for.
package jsonscan

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// MaxDepth is how deep lists and objects may nest.
const MaxDepth = 512

// boundedNodes fill a bounded tape. They are enough for 1 MiB of ordinary JSON.
const boundedNodes = 1 << 17

// Flags say how a value is spelled.
type Flags uint16

// The flags of a node.
const (
	Escaped     Flags = 1 << iota // a string with a backslash
	Unpaired                      // a string with half of a surrogate pair: valid JSON, but not text
	Spaced                        // a list or object with white space between its tokens
	EscapedKeys                   // an object with a backslash in a key, at any depth
	Unlisted                      // a list or object whose members are counted, but have no nodes until Tape.List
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
	// Bounded has a scan list no more members once the tape is full. A node is 14 times as large as the shortest member.
	Bounded bool

	maxNodes    int   // members past so many nodes are only counted
	listedDepth int   // but those at this depth always get a node
	unlisted    int   // members that were only counted, of the containers that are still open
	lister      *Tape // scans for List, which may be called in the middle of EachElement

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
	const keptNodes = 2 * boundedNodes // release the memory that one huge text needed
	if cap(t.Nodes) > keptNodes || cap(t.open) > keptNodes {
		*t = Tape{Bounded: t.Bounded}
	}
	t.Nodes, t.src = t.Nodes[:0], ""
}

// Scan validates src, which may start with a byte order mark, and gives the node of its value.
func (t *Tape) Scan(src string) (root int, err *SyntaxError) {
	before := len(t.Nodes)
	i := t.begin(src, 0)
	if i >= 0 {
		t.load(src)
		i = t.members(i, topLevel, 0)
	}
	if err := t.finish(i); err != nil {
		t.Nodes = t.Nodes[:before]
		return 0, err
	}
	return t.root(), nil
}

// List gives a node to each member of an Unlisted node of src. It scans that node's text again.
func (t *Tape) List(src string, node uint32) {
	if t.lister == nil {
		t.lister = &Tape{listedDepth: 1}
	}
	own, first, l := t.Nodes[node], len(t.Nodes), t.lister
	l.load(src[own.Start:own.End])
	l.open = slices.Grow(t.Nodes, int(own.Count))
	l.members(1, l.src[0]+2, 1)
	t.Nodes, l.open, l.src = l.open, nil, ""
	shift(t.Nodes[first:], int(own.Start))
	t.Nodes[node].First, t.Nodes[node].Flags = uint32(first), own.Flags&^Unlisted
}

// shift makes nodes of a part of a text, which begins at that offset, nodes of the whole.
func shift(nodes []Node, offset int) {
	by := uint32(offset)
	for i := range nodes {
		n := &nodes[i]
		n.Key, n.KeyEnd, n.Start, n.End = n.Key+by, n.KeyEnd+by, n.Start+by, n.End+by
	}
}

func (t *Tape) root() int {
	t.Nodes, t.open = append(t.Nodes, t.open[0]), t.open[:0]
	return len(t.Nodes) - 1
}

// begin gives the offset of the first token. Like every scanning method, it sets t.err and gives -1 on an error.
// The values that the caller will ask for lie at the given depth.
func (t *Tape) begin(src string, depth int) int {
	t.src, t.open, t.err = src, t.open[:0], nil
	t.maxNodes, t.listedDepth = math.MaxInt, depth
	if t.Bounded {
		t.maxNodes = boundedNodes
	}
	if len(src) > math.MaxInt32 {
		return t.fail(math.MaxInt32, "more than 2 GiB of text")
	}
	if strings.HasPrefix(src, "\xff\xfe") || strings.HasPrefix(src, "\xfe\xff") {
		return t.fail(0, "UTF-16 where UTF-8 is wanted")
	}
	return t.skipSpace(len(src) - len(strings.TrimPrefix(src, "\ufeff")))
}

// load makes src the text that members scans.
func (t *Tape) load(src string) { t.src, t.bitmap = src, buildBitmap(t.bitmap, src) }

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
