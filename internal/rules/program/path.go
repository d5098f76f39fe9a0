package program

import (
	"strconv"

	"github.com/expr-lang/expr/parser/utils"

	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/value"
)

// path is a name, or a constant field or index of another path.
type path struct {
	label string // such as this.user.id
	load  func(*Machine) (*value.Value, error)

	parent *path
	key    *value.Value
	field  string // the key as text, if Value.Field is enough to read it from an object; otherwise Member is used

	depth int // the number of parents
	slot  int // its index in Machine.cache, from 1; 0 if its value can change within a record, and so is not cached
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
	cached := &m.cache[p.slot]
	if cached.record == m.recordNumber {
		return cached.value, nil
	}
	if p.parent == nil {
		v, err = p.load(m)
	} else {
		v, err = m.read(p.parent)
		if p.field != "" && !v.Is(value.Text|value.Bytes) {
			v, _ = v.Field(p.field)
		} else if err == nil {
			v, err = m.member(v, p)
		}
	}
	if p.slot == 0 {
		m.Spend(min(p.depth/4, 1)) // a short path is covered by the step of the operation that reads it
	} else if err == nil {
		cached.record, cached.value = m.recordNumber, v
	}
	return v, err
}

// member reads the last step of a path from its parent's value, and names the parent in an error.
func (m *Machine) member(from *value.Value, p *path) (*value.Value, error) {
	v, err := m.Member(from, p.key)
	if err != nil {
		parent := operand{path: p.parent}
		return nil, parent.blame(fault.From(err), from)
	}
	return v, nil
}
