package program

import (
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/funcs"
	"github.com/sluice/sluice/internal/rules/value"
)

// node is an expression that has been checked.
type node struct {
	form form
	at   int // its offset in the code, in characters
	static

	constant *value.Value
	written  bool   // the constant is a literal in the rule, and was not computed
	spelling string // of a constant, before it was prepared; see appendKey
	path     *path
	fn       *funcs.Func
	args     []*node
	local    int // where a let keeps its value
}

type form int

const (
	constantForm form = iota
	pathForm
	callForm
	andForm
	orForm
	coalesceForm
	choiceForm // condition, then, else
	letForm    // value, body
)

// static is what is known about a value at compile time.
type static struct {
	kinds  value.Kind            // any value may also be nil; 0 means that the expression always fails
	fields map[string]value.Kind // all its fields, if they are known
	tables []string              // those that it looks rows up in; set only at the root
}

// checker turns expr's tree into nodes. It keeps the first error, and after that gives only placeholder nodes.
type checker struct {
	*Compiler
	code   []rune
	column Column

	lets         []variable
	declared     int
	loop         funcs.Laziness // of the innermost loop
	tryDepth     int            // how many calls of try would catch a failure here
	nodes        int
	readsMatched bool
	tables       []string // that the expression looks rows up in
	err          *fault.Error
}

type variable struct {
	name string
	*node
}

func (k *checker) refuse(at int, err *fault.Error) *node {
	if k.err == nil {
		err.Kind = fault.Rule
		k.err = err.At(at)
	}
	return &node{form: pathForm, at: at, path: &path{}}
}

func constant(at int, v *value.Value) *node {
	n := &node{at: at, constant: v, written: true, spelling: spell(v), static: static{kinds: v.Kind()}}
	if v.Is(value.Object) {
		n.fields = map[string]value.Kind{}
		for _, item := range v.Items() {
			n.fields[item.Key] = item.Value.Kind()
		}
	}
	return n
}

func (k *checker) node(tree ast.Node) *node {
	at := tree.Location().From
	// expr uses the node of b twice in a < b < c, so short code can expand to a huge tree.
	k.nodes++
	if k.err != nil || k.nodes > 2*MaxNodes {
		return k.refuse(at, fault.New(fault.Rule, "the expression has more than %d parts", MaxNodes))
	}
	switch t := tree.(type) {
	case *ast.NilNode:
		return constant(at, nil)
	case *ast.BoolNode:
		return constant(at, value.BoolOf(t.Value))
	case *ast.IntegerNode, *ast.FloatNode:
		return k.number(tree)
	case *ast.StringNode:
		k.lintText(t)
		return k.text(at, t.Value)
	case *ast.BytesNode:
		return k.text(at, string(t.Value))
	case *ast.IdentifierNode:
		return k.name(at, t.Value)
	case *ast.PointerNode:
		return k.element(at, t.Name)
	case *ast.ChainNode: // a?.b is a.b, as every missing field is nil
		return k.node(t.Node)
	case *ast.PredicateNode:
		return k.node(t.Node)
	case *ast.MemberNode:
		return k.member(at, k.node(t.Node), k.node(t.Property))
	case *ast.SliceNode:
		return k.slice(at, t)
	case *ast.UnaryNode:
		return k.unary(at, t)
	case *ast.BinaryNode:
		return k.binary(at, t)
	case *ast.ConditionalNode:
		return k.choice(t)
	case *ast.VariableDeclaratorNode:
		return k.let(at, t)
	case *ast.ArrayNode:
		return k.callOn(at, funcs.List, t.Nodes)
	case *ast.MapNode:
		return k.object(at, t)
	case *ast.BuiltinNode:
		return k.function(at, t.Name, t.Arguments)
	case *ast.CallNode:
		return k.functionOrMethod(at, t)
	}
	return k.refuse(at, fault.New(fault.Rule, "the result of what comes before ; would be lost").Hinted("join conditions with &&, or name a value with let x = ...;"))
}

func (k *checker) text(at int, text string) *node {
	k.folding.Reset(value.MaxSteps)
	return constant(at, k.folding.Freeze(k.folding.TextOrBytes(text)))
}

func (k *checker) integer(at int, n int64) *node {
	k.folding.Reset(value.MaxSteps)
	return constant(at, k.folding.Freeze(k.folding.Int(n)))
}

func (k *checker) number(tree ast.Node) *node {
	span := tree.Location()
	k.lintDate(span.From)
	k.folding.Reset(value.MaxSteps)
	n, ok := k.folding.ParseNumber(strings.ReplaceAll(string(k.code[span.From:span.To]), "_", ""))
	if whole, isInteger := tree.(*ast.IntegerNode); !ok && isInteger { // such as 0xff
		return k.integer(span.From, int64(whole.Value))
	} else if !ok {
		return k.refuse(span.From, fault.New(fault.Rule, "bad number"))
	}
	n, err := k.folding.Plain(n)
	if err != nil {
		return k.refuse(span.From, fault.From(err))
	}
	return constant(span.From, k.folding.Freeze(n))
}

func (k *checker) slice(at int, t *ast.SliceNode) *node {
	args := []*node{k.node(t.Node), k.integer(at, 0)}
	if t.From != nil {
		args[1] = k.node(t.From)
	}
	if t.To != nil {
		args = append(args, k.node(t.To))
	}
	return k.call(at, funcs.Slice, args...)
}

func (k *checker) object(at int, t *ast.MapNode) *node {
	var args []*node
	fields, fixed := map[string]value.Kind{}, true
	for _, tree := range t.Pairs {
		pair := tree.(*ast.PairNode)
		key, member := k.node(pair.Key), k.node(pair.Value)
		args = append(args, key, member)
		if key.kinds == value.Nil || !k.fits(key, value.Text|value.Number) {
			return k.refuse(key.at, fault.New(fault.Rule, "a key must be text, not %s", key.kinds))
		}
		if key.form != constantForm {
			fixed = false
			continue
		}
		if _, repeated := fields[key.constant.Text()]; repeated {
			return k.refuse(key.at, fault.New(fault.Rule, "the key %q is there twice", key.constant.Text()))
		}
		fields[key.constant.Text()] = member.kinds
	}
	n := k.call(at, funcs.Object, args...)
	if fixed {
		n.fields = fields
	}
	return n
}
