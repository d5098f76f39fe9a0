package program

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/funcs"
	"github.com/sluice/sluice/internal/rules/value"
)

func (k *checker) name(at int, name string) *node {
	for _, let := range slices.Backward(k.lets) {
		if let.name == name {
			n := *let.node
			n.at = at
			return &n
		}
	}
	n := &node{form: pathForm, at: at}
	switch root, ok := recordNames[name]; {
	case ok:
		n.kinds, n.path = root.kinds, k.intern(pathKey{name: name}, &path{label: name, load: root.load})
	case name == "matched":
		k.readsMatched = true
		n.kinds, n.path = value.Bool, variablePath(name, func(m *Machine) *value.Value { return value.BoolOf(m.Matched) })
	case name == "item" && k.column.Item:
		n.kinds, n.path = value.Any, variablePath(name, func(m *Machine) *value.Value { return m.Item })
	case name == "vars" && k.column.Vars != nil:
		n.static, n.path = static{kinds: value.Object, fields: k.column.Vars.fields}, variablePath(name, func(m *Machine) *value.Value { return m.Vars })
	case name == "item":
		return k.refuse(at, fault.New(fault.Rule, "there is no item here").Hinted("the columns after explode see it, if that is set; a loop's element is #"))
	case name == "vars":
		return k.refuse(at, fault.New(fault.Rule, "there are no vars here").Hinted("the columns after vars see them, if that is set"))
	default:
		known := slices.AppendSeq([]string{"matched", "item", "vars"}, maps.Keys(recordNames))
		for _, let := range k.lets {
			known = append(known, let.name)
		}
		return k.refuse(at, errUnknownName(name, known))
	}
	return n
}

func (k *checker) element(at int, name string) *node {
	n := &node{form: pathForm, at: at, static: static{kinds: value.Any}}
	switch {
	case k.loop < funcs.PerElement:
		return k.refuse(at, fault.New(fault.Rule, "# is only known within a loop"))
	case name == "":
		n.path = variablePath("#", func(m *Machine) *value.Value { return m.element.Value })
	case name == "index":
		n.kinds, n.path = value.Number, variablePath("#index", func(m *Machine) *value.Value { return m.Int(int64(m.element.Index)) })
	case name == "acc" && k.loop == funcs.Folding:
		n.path = variablePath("#acc", func(m *Machine) *value.Value { return m.element.Accumulator })
	default:
		return k.refuse(at, fault.New(fault.Rule, "unknown name #%s", name).Hinted("a loop has #, #.field and #index, and reduce has #acc"))
	}
	return n
}

func (k *checker) let(at int, t *ast.VariableDeclaratorNode) *node {
	bound, local := k.node(t.Value), k.declared
	reference := bound
	if bound.form != constantForm {
		k.declared++
		reference = &node{form: pathForm, static: bound.static, path: variablePath(t.Name, func(m *Machine) *value.Value { return m.locals[local] })}
	}
	k.lets = append(k.lets, variable{t.Name, reference})
	body := k.node(t.Expr)
	k.lets = k.lets[:len(k.lets)-1]
	if bound.form == constantForm {
		return body
	}
	return &node{form: letForm, at: at, static: body.static, args: []*node{bound, body}, local: local}
}

func (k *checker) member(at int, from, key *node) *node {
	kinds := value.Any
	if from.form == pathForm && from.kinds&^value.JSON == 0 {
		kinds = value.JSON
	}
	if key.form == constantForm && key.constant.Is(value.Text) {
		kinds = k.field(at, from, key.constant.Text(), kinds)
	} else if !k.fits(from, value.Object|value.List|value.Text) {
		k.refuse(at, fault.New(fault.Rule, "%s has no elements", from.kinds))
	}
	if from.form != pathForm || key.form != constantForm || !key.constant.Is(value.Text|value.Number) {
		return k.call(at, funcs.Get, from, key)
	}
	return &node{form: pathForm, at: from.at, static: static{kinds: kinds}, path: k.child(from.path, key.constant)}
}

// field gives the kinds of from.name, and refuses a name that can never be there.
func (k *checker) field(at int, from *node, name string, unknown value.Kind) value.Kind {
	if !k.fits(from, value.Object) {
		err := fault.New(fault.Rule, "%s has no field %s", from.kinds, strconv.Quote(name))
		switch {
		case foreignFunctions.find(name) != "":
			err.Hint = foreignFunctions.find(name)
		case from.kinds&value.Text != 0:
			err.Hint = "if it holds JSON, parse it with fromJSON() first"
		case from.kinds&value.List != 0:
			err.Hint = "write list[0]." + name + " or map(list, ." + name + ")"
		case funcs.Methods[name] != nil:
			err.Hint = "write ." + name + "()"
		}
		k.refuse(at, err)
	}
	if from.fields == nil {
		return unknown
	}
	kinds, ok := from.fields[name]
	if !ok {
		names := slices.Sorted(maps.Keys(from.fields))
		k.refuse(at, fault.New(fault.Rule, "there is no field %s", strconv.Quote(name)).Hinted("the fields are: %s", strings.Join(names[:min(len(names), 20)], ", ")))
	}
	return kinds
}
