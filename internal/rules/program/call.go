package program

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/funcs"
	"github.com/sluice/sluice/internal/rules/value"
)

// call runs one OpCall0 instruction. It takes the arguments off the VM's stack itself, because the VM's other call
// instructions allocate a slice for them.
func (m *Machine) call(c *call) (any, error) {
	f := m.frame
	rest := len(f.vm.Stack) - c.stacked
	stacked := f.vm.Stack[rest:]
	f.vm.Stack = f.vm.Stack[:rest]
	if m.failure != nil {
		return m.stop(c, m.failure)
	}
	if cap(f.args) < len(c.args) {
		f.args = make([]*value.Value, 2*len(c.args))
	}
	args := f.args[:len(c.args)]

	var err error
	ready := true
	for i := range c.args {
		o := &c.args[i]
		v := o.constant
		if o.stacked {
			v, stacked = fromStack(stacked[0]), stacked[1:]
		} else if o.path != nil {
			if v, err = m.eval(o); err != nil {
				return m.stop(c, fault.From(err))
			}
		}
		args[i], ready = v, ready && v.Is(o.accepts) && o.prepare == nil
	}

	var result *value.Value
	switch {
	case c.shared != 0:
		result, err = m.callOnce(c, args)
	case ready:
		result, err = c.fn.Impl(&m.Context, args)
	default:
		result, err = m.callChecked(c, args)
	}
	if !m.Spend(1 + len(args)>>2) {
		return m.stop(c, value.ErrExhausted().At(c.at))
	}
	if err != nil {
		return m.stop(c, c.locate(fault.From(err), args))
	}
	if m.Trace != nil && c.fn.Name == "lookup" && args[1] != nil {
		m.traceLookup(args, result)
	}
	if c.local > 0 {
		m.locals[c.local-1] = result
	}
	if !c.condition {
		return result, nil
	}
	holds, err := funcs.Truth(result)
	if err != nil {
		return m.stop(c, c.locate(fault.From(err), args))
	}
	return holds, nil
}

func (m *Machine) callOnce(c *call, args []*value.Value) (*value.Value, error) {
	cached := &m.cache[c.shared]
	if cached.record != m.recordNumber {
		result, err := m.callChecked(c, args)
		if err != nil {
			return nil, err
		}
		cached.record, cached.value = m.recordNumber, result
	}
	return cached.value, nil
}

// callChecked is the slow path of call, for arguments that are nil, have a wrong kind, or must be prepared.
func (m *Machine) callChecked(c *call, args []*value.Value) (*value.Value, error) {
	for i, arg := range args {
		if arg == nil && !arg.Is(c.args[i].accepts) {
			return nil, nil
		}
	}
	for i, arg := range args {
		o := &c.args[i]
		if !arg.Is(o.accepts) {
			return nil, o.blame(c.fn.ErrArgument(c.fn.Param(i), arg.Kind()), arg).At(o.at)
		}
		if o.prepare != nil && arg != nil {
			prepared, err := o.prepare(&m.Context, arg)
			if err != nil {
				return nil, o.blame(fault.From(err), arg).At(o.at)
			}
			args[i] = prepared
		}
	}
	return c.fn.Impl(&m.Context, args)
}

// stop fails the program. An error would make the VM panic, which costs more than all the rules of a usual record. So the VM
// runs on to the end, which is near since no jump goes back, and each further call does nothing.
func (m *Machine) stop(c *call, err *fault.Error) (any, error) {
	m.failure = err
	if c.condition {
		return false, nil
	}
	return (*value.Value)(nil), nil
}

func (m *Machine) traceLookup(args []*value.Value, row *value.Value) {
	const steps = 32 // leaves out a huge key, which a loop could otherwise format many times without spending steps
	var own value.Arena
	own.Reset(steps)
	table, _ := own.AppendJSON(nil, args[0])
	key, _ := own.AppendJSON(nil, args[1])
	m.Trace("lookup("+string(table)+", "+string(key)+")", row)
}

// locate adds the call's position and the fields among its arguments to an error, unless it has a position already.
func (c *call) locate(err *fault.Error, args []*value.Value) *fault.Error {
	if err.Position > 0 {
		return err
	}
	if c.fn == funcs.Fail {
		if c.args[0].constant != nil { // a constant message cannot quote the record, so it is safe to log
			err.Cause, err.Detail = err.Detail, ""
		}
		return err.At(c.at)
	}
	var fields []string
	for i := range c.args {
		if field := c.args[i].describe(err, args[i]); field != "" && len(fields) < 3 && !slices.Contains(fields, field) {
			fields = append(fields, field)
		}
	}
	if fields != nil {
		err.Cause += " (" + strings.Join(fields, ", ") + ")"
	}
	return err.At(c.at)
}

// describe names the operand if it is a path, with its kind where that matters, and never with its value.
func (o *operand) describe(err *fault.Error, v *value.Value) string {
	switch {
	case o.path == nil || err.Kind == fault.Limit:
		return ""
	case err.Kind == fault.Type || v == nil:
		return o.path.label + " is " + v.Kind().String()
	}
	return o.path.label
}

func (o *operand) blame(err *fault.Error, v *value.Value) *fault.Error {
	if field := o.describe(err, v); field != "" {
		err.Cause += " (" + field + ")"
	}
	return err
}

// Blame adds the expression's position, and its path if it is one, to an error about its result.
func Blame(err error, e *Expr, result *value.Value) error {
	return e.blame(fault.From(err), result).At(e.at)
}
