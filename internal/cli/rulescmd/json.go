package rulescmd

import (
	"strings"

	"github.com/sluice/sluice/internal/rules/jsonscan"
)

// jsonNode is a value in a scanned text. It lasts until its tape scans another.
type jsonNode struct {
	tape  *jsonscan.Tape
	text  string
	index int
}

func scanJSON(tape *jsonscan.Tape, text string) (jsonNode, error) {
	tape.Reset()
	root, err := tape.Scan(text)
	if err != nil {
		return jsonNode{}, err
	}
	return jsonNode{tape, text, root}, nil
}

func (n jsonNode) raw() string {
	node := &n.tape.Nodes[n.index]
	return n.text[node.Start:node.End]
}

func (n jsonNode) isObject() bool { return n.raw()[0] == '{' }

func (n jsonNode) key() string {
	node := &n.tape.Nodes[n.index]
	return string(jsonscan.AppendUnescaped(nil, n.text[node.Key:node.KeyEnd]))
}

// bytes gives the text of a string, nil for null, and any other value as it is written.
func (n jsonNode) bytes() []byte {
	raw := n.raw()
	switch raw[0] {
	case 'n':
		return nil
	case '"':
		return jsonscan.AppendUnescaped(make([]byte, 0, len(raw)), raw[1:len(raw)-1])
	}
	return []byte(raw)
}

// members gives what a list or an object holds, in order.
func (n jsonNode) members() []jsonNode {
	node := &n.tape.Nodes[n.index]
	members := make([]jsonNode, node.Count)
	for i := range members {
		members[i] = jsonNode{n.tape, n.text, int(node.First) + i}
	}
	return members
}

func appendString(dst []byte, text string) []byte {
	return jsonscan.AppendQuoted(dst, strings.ToValidUTF8(text, "\ufffd"))
}
