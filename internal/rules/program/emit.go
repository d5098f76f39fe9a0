package program

import (
	"github.com/expr-lang/expr/vm"

	"github.com/sluice/sluice/internal/rules/funcs"
	"github.com/sluice/sluice/internal/rules/jsonscan"
	"github.com/sluice/sluice/internal/rules/value"
)

// operand says where a value comes from: a path, a program, the VM's stack, or else it is the constant.
type operand struct {
	constant *value.Value
	path     *path
	program  *program
	stacked  bool
	at       int

	// These are for an argument of a call.
	accepts value.Kind
	prepare func(*funcs.Context, *value.Value) (*value.Value, error)
}

// program is bytecode whose calls are not yet bound to a machine.
type program struct {
	id        int
	bytecode  []vm.Opcode
	arguments []int
	calls     []*call // what OpCall0 names
}

// call is one use of a function. It reads constants and paths itself, so they take no instruction.
type call struct {
	fn        *funcs.Func
	args      []operand
	stacked   int  // how many of args are on the stack
	condition bool // the result is for a jump, which needs a Go bool
	shared    int  // see sharedSlot
	local     int  // the let that keeps the result, from 1
	at        int
}

var identity = &funcs.Func{
	Params: []funcs.Param{{Accepts: ^value.Kind(0)}},
	Impl:   func(_ *funcs.Context, args []*value.Value) (*value.Value, error) { return args[0], nil },
}

type emitter struct {
	*Compiler
	offset int
	*program
}

func (e emitter) operand(n *node) operand {
	o := operand{at: e.offset + n.at, constant: n.constant, path: n.path}
	if n.form != constantForm && n.form != pathForm {
		e.program = &program{id: e.programs}
		e.programs++
		e.emit(n, false)
		o.program = e.program
	}
	return o
}

func (e emitter) instruction(op vm.Opcode, argument int) int {
	e.bytecode, e.arguments = append(e.bytecode, op), append(e.arguments, argument)
	return len(e.bytecode)
}

// patchJump points a jump, as returned by instruction, at the next instruction to be emitted.
func (e emitter) patchJump(jump int) { e.arguments[jump-1] = len(e.bytecode) - jump }

var shortCircuits = map[form]vm.Opcode{andForm: vm.OpJumpIfFalse, orForm: vm.OpJumpIfTrue, coalesceForm: vm.OpJumpIfNotNil}

// emit writes bytecode that leaves one entry on the stack: a *value.Value or a Go bool. A condition always leaves a bool.
func (e emitter) emit(n *node, condition bool) {
	switch {
	case n.form == callForm:
		e.call(n.at, n.fn, n.args, condition).shared = e.sharedSlot(n)
	case n.form == andForm, n.form == orForm, n.form == coalesceForm && !condition:
		e.emit(n.args[0], n.form != coalesceForm)
		end := e.instruction(shortCircuits[n.form], 0)
		e.instruction(vm.OpPop, 0)
		e.emit(n.args[1], n.form != coalesceForm)
		e.patchJump(end)
	case n.form == choiceForm:
		e.emit(n.args[0], true)
		otherwise := e.instruction(vm.OpJumpIfFalse, 0)
		e.instruction(vm.OpPop, 0)
		e.emit(n.args[1], condition)
		end := e.instruction(vm.OpJump, 0)
		e.patchJump(otherwise)
		e.instruction(vm.OpPop, 0)
		e.emit(n.args[2], condition)
		e.patchJump(end)
	case n.form == letForm:
		e.call(n.at, identity, n.args[:1], false).local = n.local + 1
		e.instruction(vm.OpPop, 0)
		e.emit(n.args[1], condition)
	default:
		e.call(n.at, identity, []*node{n}, condition)
	}
}

func (e emitter) call(at int, f *funcs.Func, args []*node, condition bool) *call {
	c := &call{fn: f, args: make([]operand, len(args)), condition: condition, at: e.offset + at}
	for i, arg := range args {
		param, o := f.Param(i), &c.args[i]
		switch {
		case param.Lazy != funcs.Eager:
			lazy := e.operand(arg)
			*o = operand{constant: value.NewOpaque(&lazy), accepts: value.Opaque}
		case arg.form == constantForm:
			*o = operand{constant: arg.constant, accepts: param.Accepts | arg.kinds&^value.Nil} // checked and prepared already
		case arg.form == pathForm:
			*o = operand{path: arg.path, accepts: param.Accepts, prepare: param.Prepare}
		default:
			e.emit(arg, false)
			*o = operand{stacked: true, accepts: param.Accepts, prepare: param.Prepare}
			c.stacked++
		}
		o.at = e.offset + arg.at
	}
	e.instruction(vm.OpCall0, len(e.calls))
	e.calls = append(e.calls, c)
	return c
}

// piece is a part of an object literal as JSON: fixed text, then a value unless it is the last piece.
type piece struct {
	text string
	operand
	local int // if not 0, the piece writes nothing, and its value is stored for the let with this number, from 1
}

// literal gives the pieces of an object literal and of the lets before it, or nil for any other expression.
func (e emitter) literal(n *node) (pieces []piece) {
	object := n
	for object.form == letForm {
		object = object.args[1]
	}
	if !object.isLiteral() {
		return nil
	}
	for ; n != object; n = n.args[1] {
		pieces = append(pieces, piece{operand: e.operand(n.args[0]), local: n.local + 1})
	}
	return e.pieces(append(pieces, piece{}), object)
}

func (n *node) isLiteral() bool { return n.fn == funcs.Object && n.fields != nil }

// pieces splits an object literal into pieces, so that its JSON can be written without building the object.
func (e emitter) pieces(pieces []piece, object *node) []piece {
	for i := 0; i < len(object.args); i += 2 {
		last, separator := &pieces[len(pieces)-1], ","
		if i == 0 {
			separator = "{"
		}
		last.text += separator + string(jsonscan.AppendQuoted(nil, object.args[i].constant.Text())) + ":"
		if member := object.args[i+1]; member.isLiteral() {
			pieces = e.pieces(pieces, member)
		} else {
			last.operand = e.operand(member)
			pieces = append(pieces, piece{})
		}
	}
	pieces[len(pieces)-1].text += "}"
	return pieces
}
