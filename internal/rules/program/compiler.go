// Package program compiles expressions for expr's VM, and runs them on records.
//
// expr parses; this package checks the tree, computes its constant parts, and emits bytecode. The VM does the control
// flow, and each operator or function is a call into package funcs, where values are exact. An expression that is only
// a path or a constant needs no bytecode.
package program

import (
	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/funcs"
	"github.com/sluice/sluice/internal/rules/value"
)

// Limits on one expression.
const (
	MaxCodeSize = 64 << 10 // bytes
	MaxNodes    = 10_000   // operators, names and literals
)

// Compiler compiles the expressions of one ruleset. They share paths, so that a record's field is decoded once.
type Compiler struct {
	env      *funcs.Env
	folding  *funcs.Context // computes constant expressions at compile time
	paths    map[pathKey]*path
	compiled map[exprKey]*Expr // many rules repeat an expression; one copy of it is less work for the garbage collector
	programs int
	locals   int // the largest number of lets in one expression
}

type exprKey struct {
	code   string
	column Column
}

// NewCompiler gives a compiler for rules that may name what env declares.
func NewCompiler(env *funcs.Env) *Compiler {
	return &Compiler{env: env, folding: &funcs.Context{Env: env, Compiling: true}, paths: map[pathKey]*path{}, compiled: map[exprKey]*Expr{}}
}

// Finish frees what only Compile needs.
func (c *Compiler) Finish() { c.folding, c.compiled = nil, nil }

// Column says where an expression stands in its rule.
type Column struct {
	Offset    int        // of the expression in the column's text, in characters
	Accepts   value.Kind // what it may give
	Condition bool
	Item      bool  // the rule explodes
	Vars      *Expr // the rule's vars, if it has them
}

// Expr is a compiled expression. Goroutines may share it.
type Expr struct {
	operand
	static
	pieces []piece // see Machine.AppendLiteral
	Guard  *Guard  // of a condition, if it has one

	ReadsMatched bool
}

// IsConstant says whether an expression gives the same for every record.
func (e *Expr) IsConstant() bool { return e.path == nil && e.program == nil && e.pieces == nil }

// Tables names the tables that an expression may look rows up in. A name may repeat.
func (e *Expr) Tables() []string { return e.tables }

// OnlyDrops says whether an expression gives drop() for every record.
func (e *Expr) OnlyDrops() bool { return e.kinds == value.Drop }

// Compile checks and compiles an expression.
func (c *Compiler) Compile(code string, column Column) (*Expr, *fault.Error) {
	if e := c.compiled[exprKey{code, column}]; e != nil {
		return e, nil
	}
	k := &checker{Compiler: c, code: []rune(code), column: column}
	root, err := k.check(code)
	if err != nil {
		if err.Position > 0 {
			err.Position += column.Offset
		}
		return nil, err
	}
	e, emit := &Expr{static: root.static, ReadsMatched: k.readsMatched}, emitter{Compiler: c, offset: column.Offset}
	if column.Condition {
		e.Guard = guardOf(root)
	}
	if column.Accepts&value.Drop != 0 { // a transform
		e.pieces = emit.literal(root)
	}
	if e.pieces == nil {
		e.operand = emit.operand(root)
	}
	c.compiled[exprKey{code, column}] = e
	return e, nil
}

func (k *checker) check(code string) (*node, *fault.Error) {
	tree, err := parse(code)
	if err != nil {
		return nil, err
	}
	root, column := k.node(tree), k.column
	switch {
	case column.Condition:
		k.condition(root)
	case root.kinds == value.Nil && column.Accepts&value.Nil == 0:
		k.refuse(root.at, fault.New(fault.Rule, "the result is always nil"))
	case !k.fits(root, column.Accepts):
		k.refuse(root.at, ErrResult(column.Accepts, root.kinds))
	}
	k.locals, root.tables = max(k.locals, k.declared), k.tables
	return root, k.err
}

// ErrResult is the error for a result that its column does not accept.
func ErrResult(accepts, got value.Kind) *fault.Error {
	if accepts&value.JSON|value.Nil == value.JSON {
		return fault.New(fault.Type, "the result cannot be %s", got)
	}
	return fault.New(fault.Type, "the result must be %s, not %s", accepts, got)
}
