package program

import (
	"github.com/sluice/sluice/internal/rules/funcs"
	"github.com/sluice/sluice/internal/rules/value"
)

// Guard is the test with which a condition begins, if that is `path == constant` or `path in [constants]`.
// With it, an index can rule out most of a long list of rules.
type Guard struct {
	Subject Subject
	Keys    []string // the condition is false unless the subject has one of them
}

// Subject is a path, and the kind of the constants that it is compared with. Subjects compare with ==.
type Subject struct {
	path *path
	kind value.Kind
}

func guardOf(n *node) *Guard {
	for n.form == andForm {
		n = n.args[0]
	}
	if n.form != callForm || len(n.args) != 2 || n.args[0].form != pathForm || n.args[0].path.slot == 0 {
		return nil
	}
	var constants []value.Item
	switch other := n.args[1].constant; {
	case n.fn == funcs.Operators["=="] && other != nil:
		constants = []value.Item{{Value: other}}
	case n.fn == funcs.Operators["in"] && other.Is(value.List) && len(other.Items()) > 0:
		constants = other.Items()
	default:
		return nil
	}
	g := &Guard{Subject: Subject{n.args[0].path, constants[0].Value.Kind()}}
	var arena value.Arena
	for _, c := range constants {
		key, ok := g.Subject.key(&arena, c.Value)
		if !ok {
			return nil
		}
		g.Keys = append(g.Keys, key)
	}
	return g
}

func (s Subject) key(arena *value.Arena, v *value.Value) (key string, ok bool) {
	switch {
	case !v.Is(s.kind & (value.Text | value.Number)):
		return "", false
	case s.kind == value.Text:
		return v.Text(), true
	}
	n, whole := v.Int()
	return arena.Int(n).Text(), whole
}

// Key gives the subject's key on this record. If the subject is missing, every condition that it guards is false.
// If there is no key for another reason, such as a value of another kind, the conditions must run, as they may fail.
func (m *Machine) Key(s Subject) (key string, ok, missing bool) {
	v, err := m.read(s.path)
	if err != nil || m.Exhausted() {
		return "", false, false
	}
	key, ok = s.key(&m.Arena, v)
	return key, ok, v == nil
}
