package program

import (
	"strconv"

	"github.com/expr-lang/expr/parser/utils"

	"github.com/sluice/sluice/internal/rules/value"
)

// path is a name, or a constant field or index of another path.
type path struct {
	label string // such as this.user.id
	load  func(*Machine) (*value.Value, error)

	parent *path
	key    *value.Value
	field  string // the key, if Value.Field alone settles it

	depth int // the number of parents
	slot  int // where a machine keeps its value for the rest of a record, from 1; 0 if it can change within one
}

type pathKey struct {
	parent *path
	name   string
}

func variablePath(label string, get func(*Machine) *value.Value) *path {
	return &path{label: label, load: func(m *Machine) (*value.Value, error) { return get(m), nil }}
}

func (c *Compiler) intern(key pathKey, p *path) *path {
	if c.paths[key] == nil {
		p.slot, c.paths[key] = len(c.paths)+1, p
	}
	return c.paths[key]
}

func (c *Compiler) child(parent *path, key *value.Value) *path {
	step := "[" + key.Text() + "]"
	p := &path{parent: parent, key: key, depth: parent.depth + 1}
	if key.Is(value.Text) {
		step = "." + key.Text()
		if !utils.IsValidIdentifier(key.Text()) {
			step = "[" + strconv.Quote(key.Text()) + "]"
		}
		if key.Text() != "length" && key.Text() != "size" {
			p.field = key.Text()
		}
	}
	const longestLabel = 200
	if p.label = parent.label + step; len(p.label) > longestLabel {
		p.label = "..." + step
	}
	if parent.slot == 0 {
		return p
	}
	return c.intern(pathKey{parent, step}, p)
}

// read gives a path's value, which is decoded once for each record.
func (m *Machine) read(p *path) (v *value.Value, err error) {
	known := &m.known[p.slot]
	if known.record == m.records {
		return known.value, nil
	}
	if p.parent == nil {
		v, err = p.load(m)
	} else {
		v, err = m.read(p.parent)
		if p.field != "" {
			v, _ = v.Field(p.field)
		} else if err == nil {
			v, err = m.Member(v, p.key)
		}
	}
	if p.slot == 0 {
		m.Spend(min(p.depth/4, 1)) // the first few fields are part of an operation's one step
	} else if err == nil {
		known.record, known.value = m.records, v
	}
	return v, err
}
