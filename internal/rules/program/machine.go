package program

import (
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/vm"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/funcs"
	"github.com/sluice/sluice/internal/rules/value"
)

// Machine evaluates the expressions of one compiler on one record at a time. One goroutine owns it.
type Machine struct {
	funcs.Context

	// The values of item, vars and matched in an expression. The caller sets them as it goes through the rules.
	Item, Vars *value.Value
	Matched    bool

	// Trace, if set, is told each value that is read.
	Trace func(expr string, v *value.Value)
	Meta  func() map[string]any // gives the metadata of the current record

	record       *record.Record
	at           *record.Entry
	recordNumber uint64 // the number of the current record; increasing it invalidates all of cache at once
	cache        []cacheEntry
	parseError   *fault.Error // why the value is not JSON

	locals  []*value.Value
	element funcs.Element
	bound   []*vm.Program // by program id, made at first use
	frame   *frame
	failure *fault.Error // why the current program has failed
}

type cacheEntry struct {
	record uint64
	value  *value.Value
}

// frame is a VM with a buffer for a call's arguments. A VM is not reentrant, so a lazy argument runs in the next frame.
type frame struct {
	vm   vm.VM
	args []*value.Value
	next *frame
}

// NewMachine gives a machine for all that has been compiled so far.
func (c *Compiler) NewMachine() *Machine {
	m := &Machine{
		cache:  make([]cacheEntry, len(c.paths)+1),
		locals: make([]*value.Value, c.locals),
		bound:  make([]*vm.Program, c.programs),
		frame:  &frame{},
	}
	m.Env, m.Context.Eval = c.env, m.evalLazy
	return m
}

// Begin starts on a record. It invalidates every value of the previous record.
func (m *Machine) Begin(rec *record.Record, at *record.Entry) {
	m.Reset(value.MaxSteps)
	m.recordNumber++
	m.RecordTime = at.Timestamp
	m.record, m.at, m.parseError, m.Matched = rec, at, nil, false
}

// Eval gives an expression's value.
func (m *Machine) Eval(e *Expr) (*value.Value, error) { return m.eval(&e.operand) }

// Test gives the value of a condition.
func (m *Machine) Test(e *Expr) (bool, error) {
	v, err := m.eval(&e.operand)
	if err != nil {
		return false, err
	}
	holds, err := funcs.Truth(v)
	if err != nil {
		return false, Blame(err, e, v)
	}
	return holds, nil
}

// IsLiteral says whether an expression is an object literal. Run such an expression with AppendLiteral, not with Eval.
func (e *Expr) IsLiteral() bool { return e.pieces != nil }

// AppendLiteral appends the JSON of an object literal.
func (m *Machine) AppendLiteral(dst []byte, e *Expr) ([]byte, error) {
	last := len(e.pieces) - 1
	for i := range last {
		p := &e.pieces[i]
		v, err := m.eval(&p.operand)
		if err != nil {
			return dst, err
		}
		if p.local > 0 {
			m.locals[p.local-1] = v
		} else if dst, err = m.AppendJSON(append(dst, p.text...), v); err != nil {
			return dst, p.blame(fault.From(err), v).At(p.at)
		}
	}
	return append(dst, e.pieces[last].text...), nil
}

func (m *Machine) eval(o *operand) (*value.Value, error) {
	switch {
	case o.program != nil:
		return m.run(o.program)
	case o.path == nil:
		return o.constant, nil
	}
	v, err := m.read(o.path)
	switch {
	case err != nil:
		return nil, fault.From(err).At(o.at)
	case m.Exhausted():
		return nil, value.ErrExhausted().At(o.at)
	case m.Trace != nil:
		m.Trace(o.path.label, v)
	}
	return v, nil
}

func (m *Machine) evalLazy(lazy *value.Value, element funcs.Element) (*value.Value, error) {
	if !m.Spend(1) {
		return nil, value.ErrExhausted()
	}
	outerFrame, outerElement := m.frame, m.element
	if outerFrame.next == nil {
		outerFrame.next = &frame{}
	}
	m.frame = outerFrame.next
	if element.Index >= 0 {
		m.element = element
	}
	v, err := m.eval(lazy.Payload().(*operand))
	m.frame, m.element = outerFrame, outerElement
	return v, err
}

func (m *Machine) run(p *program) (*value.Value, error) {
	if m.bound[p.id] == nil {
		m.bound[p.id] = m.bind(p)
	}
	own := m.frame
	result, err := own.vm.Run(m.bound[p.id], nil)
	if err == nil && m.failure == nil {
		return fromStack(result), nil
	}
	failure := m.failure
	m.failure, m.frame = nil, own
	if failure != nil {
		return nil, failure
	}
	if m.Exhausted() {
		return nil, value.ErrExhausted()
	}
	return nil, fault.New(fault.Internal, "a bug in Sluice: %v", err) // the VM turned a panic into err
}

func (m *Machine) bind(p *program) *vm.Program {
	functions := make([]vm.Function, len(p.calls))
	for i, c := range p.calls {
		functions[i] = func(...any) (any, error) { return m.call(c) }
	}
	return vm.NewProgram(file.Source{}, nil, nil, 0, nil, p.bytecode, p.arguments, functions, nil, nil)
}

func fromStack(entry any) *value.Value {
	if v, ok := entry.(*value.Value); ok {
		return v
	}
	return value.BoolOf(entry.(bool))
}
