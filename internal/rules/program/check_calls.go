package program

import (
	"cmp"
	"errors"
	"slices"

	"github.com/expr-lang/expr/ast"

	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/funcs"
	"github.com/sluice/sluice/internal/rules/value"
)

// fits says whether a node can have one of the accepted kinds. It also refuses a secret, tombstone() or drop() in a
// place that does not accept it. Every use of a value is checked here, so none of them can leak at run time.
func (k *checker) fits(n *node, accepts value.Kind) bool {
	switch stray := n.kinds &^ accepts; {
	case stray&value.Secret != 0:
		k.refuse(n.at, fault.New(fault.Rule, "a secret can only be the key of hmacSHA256"))
	case stray&(value.Tombstone|value.Drop) != 0:
		k.refuse(n.at, fault.New(fault.Rule, "%s can only be the result of a transform", stray&(value.Tombstone|value.Drop)).Hinted("omit() removes a field"))
	}
	return n.kinds&^value.Nil == 0 || n.kinds&accepts&^value.Nil != 0
}

func (k *checker) functionOrMethod(at int, t *ast.CallNode) *node {
	member, isMethod := t.Callee.(*ast.MemberNode)
	if !isMethod {
		return k.function(at, t.Callee.String(), t.Arguments)
	}
	name := member.Property.(*ast.StringNode).Value
	if funcs.Methods[name] == nil {
		return k.refuse(at, errUnknownMethod(name))
	}
	return k.callOn(at, funcs.Methods[name], append([]ast.Node{member.Node}, t.Arguments...))
}

func (k *checker) function(at int, name string, args []ast.Node) *node {
	if funcs.Functions[name] == nil {
		return k.refuse(at, errUnknownFunction(name))
	}
	return k.callOn(at, funcs.Functions[name], args)
}

func (k *checker) callOn(at int, f *funcs.Func, trees []ast.Node) *node {
	if least, most := f.Arity(); len(trees) < least || most >= 0 && len(trees) > most {
		err := fault.New(fault.Rule, "wrong number of arguments").Hinted("write %s", f.Signature())
		if f.Name == "round" {
			err.Hint = "to round to places, write decimal(x, scale)"
		}
		return k.refuse(at, err)
	}
	args := make([]*node, len(trees))
	for i, tree := range trees {
		outer, param := k.loop, f.Param(i)
		if param.Lazy >= funcs.PerElement {
			k.loop = param.Lazy
		}
		if f == funcs.Try && i == 0 {
			k.tryDepth++
			args[i] = k.node(tree)
			k.tryDepth--
		} else {
			args[i] = k.node(tree)
		}
		k.loop = outer
		if param.Lazy == funcs.PerElement && param.Accepts == value.Bool|value.Nil {
			k.condition(args[i])
		}
	}
	return k.call(at, f, args...)
}

func (k *checker) call(at int, f *funcs.Func, args ...*node) *node {
	n := &node{form: callForm, at: at, fn: f, args: args, static: static{kinds: f.Gives}}
	constants, foldable := make([]*value.Value, len(args)), !f.Impure
	for i, arg := range args {
		param := f.Param(i)
		if !k.fits(arg, param.Accepts) {
			err := f.ErrArgument(param, arg.kinds)
			err.Hint = cmp.Or(argumentHint(f, arg), err.Hint)
			k.refuse(arg.at, err)
		}
		if k.err != nil {
			return k.refuse(at, nil)
		}
		if arg.form == constantForm && param.Lazy == funcs.Eager {
			args[i] = k.prepare(param, arg)
			constants[i] = args[i].constant
		} else {
			foldable = false
		}
	}
	k.lintCall(n)
	if k.err != nil {
		return k.refuse(at, nil)
	}
	if f.Name == "lookup" {
		k.noteTable(constants[0])
	}
	if f.Check != nil {
		if err := f.Check(constants); err != nil {
			return k.refuse(at, fault.From(err))
		}
	}
	if f == funcs.Try {
		n.kinds = args[0].kinds | args[1].kinds
	}
	if f.Fields != nil {
		for _, name := range f.Fields(constants) {
			if n.fields == nil {
				n.fields = map[string]value.Kind{}
			}
			n.fields[name] = value.JSON
		}
	}
	if foldable {
		return k.fold(n, constants)
	}
	return n
}

// noteTable takes nil for a name that is computed, which may be that of any table.
func (k *checker) noteTable(name *value.Value) {
	if name == nil {
		k.tables = append(k.tables, k.env.Tables...)
	} else {
		k.tables = append(k.tables, name.Text())
	}
}

func (k *checker) prepare(param *funcs.Param, arg *node) *node {
	if param.Prepare == nil || arg.constant == nil {
		return arg
	}
	k.folding.Reset(value.MaxSteps)
	prepared, err := param.Prepare(k.folding, arg.constant)
	if err != nil {
		return k.refuse(arg.at, fault.From(err))
	}
	n := constant(arg.at, k.folding.Freeze(prepared))
	n.spelling = arg.spelling
	return n
}

// fold computes a call on constants at compile time, so that its errors refuse the rule and its work is done once.
// A call that needs much time or memory is left to run on each record, under the record's limits.
func (k *checker) fold(n *node, args []*value.Value) *node {
	for i, arg := range args {
		if arg == nil && n.fn.Param(i).Accepts&value.Nil == 0 {
			return computed(n, nil)
		}
	}
	k.folding.Reset(2000 + 8*len(args))
	result, err := n.fn.Impl(k.folding, args)
	if err == nil {
		result = k.folding.Freeze(result)
	}
	switch {
	case k.folding.Exhausted(), errors.Is(err, funcs.ErrNeedsRecord):
		return n
	case err != nil && k.tryDepth == 0:
		return k.refuse(n.at, fault.From(err))
	case err != nil:
		return n
	}
	return computed(n, result)
}

func computed(call *node, v *value.Value) *node {
	n := constant(call.at, v)
	key, _ := appendKey(nil, call) // not the value's text, which is the same for 2 and decimal(2)
	n.written, n.spelling = false, string(key)
	return n
}

func (k *checker) unary(at int, t *ast.UnaryNode) *node {
	x := k.node(t.Node)
	switch t.Operator {
	case "-":
		n := k.call(at, funcs.Negate, x)
		n.kinds &= x.kinds | value.Nil
		return n
	case "+":
		return k.arithmetic(at, funcs.Operators["*"], x, k.integer(at, 1))
	}
	k.condition(x)
	n := k.call(at, funcs.Not, x)
	n.written = x.written
	return n
}

func (k *checker) binary(at int, t *ast.BinaryNode) *node {
	k.lintHyphen(t)
	x, y := k.node(t.Left), k.node(t.Right)
	n := &node{at: at, args: []*node{x, y}, static: static{kinds: value.Bool}}
	switch t.Operator {
	case "&&", "and", "||", "or":
		n.form = andForm
		if t.Operator == "||" || t.Operator == "or" {
			n.form = orForm
		}
		k.condition(x)
		k.condition(y)
		k.lintLogic(n)
	case "??":
		n.form, n.kinds = coalesceForm, x.kinds|y.kinds
	case "+", "-", "*", "/", "%":
		return k.arithmetic(at, funcs.Operators[t.Operator], x, y)
	default:
		if t.Operator == "in" && y.fn == funcs.Operators[".."] {
			return k.call(at, funcs.InRange, x, y.args[0], y.args[1])
		}
		return k.call(at, funcs.Operators[t.Operator], x, y)
	}
	return n
}

func (k *checker) arithmetic(at int, f *funcs.Func, x, y *node) *node {
	var kinds value.Kind
	operands := []value.Kind{value.Number, value.Text, value.Time, value.Duration}
	for _, a := range operands {
		for _, b := range operands {
			if x.kinds&a != 0 && y.kinds&b != 0 {
				kinds |= funcs.Arithmetic(f.Name, a, b)
			}
		}
	}
	if kinds == 0 && x.kinds&^value.Nil != 0 && y.kinds&^value.Nil != 0 {
		k.fits(x, value.Any)
		k.fits(y, value.Any)
		return k.refuse(at, errArithmetic(f.Name, x.kinds, y.kinds))
	}
	if slices.Contains([]string{"/", "%"}, f.Name) && y.constant.Is(value.Number) && y.constant.Sign() == 0 && k.tryDepth == 0 {
		return k.refuse(at, fault.New(fault.Rule, "division by zero"))
	}
	n := k.call(at, f, x, y)
	if n.form == callForm {
		n.kinds = kinds
	}
	return n
}

// errArithmetic does not mention an operand that could have any kind, such as a record's field.
func errArithmetic(op string, x, y value.Kind) *fault.Error {
	const unknown = value.JSON &^ value.Nil
	if y&unknown == unknown {
		x, y = y, x
	}
	if x&unknown != unknown {
		return funcs.ErrArithmetic(op, x, y)
	}
	err := funcs.ErrArithmetic(op, y, y)
	err.Cause = op + " cannot take " + y.String()
	return err
}

func (k *checker) choice(t *ast.ConditionalNode) *node {
	condition := k.node(t.Cond)
	if t.Cond == t.Exp1 && condition.kinds != value.Bool {
		return k.refuse(condition.at, fault.New(fault.Rule, "?: is only for conditions").Hinted("for a default, write a ?? b"))
	}
	k.condition(condition)
	yes, no := k.node(t.Exp1), k.node(t.Exp2)
	return &node{form: choiceForm, at: condition.at, args: []*node{condition, yes, no}, static: static{kinds: yes.kinds | no.kinds}}
}
