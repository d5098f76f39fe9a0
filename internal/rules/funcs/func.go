// Package funcs declares every function and operator of the rule language, once: the compiler, the reference page and
// a test of the examples all read these declarations. expr's own builtins are replaced here, because they silently
// round numbers, overflow, and reorder keys.
package funcs

import (
	"strings"

	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/value"
)

// Value is what functions take and give.
type Value = value.Value

// Func is a function, a method or an operator.
type Func struct {
	Name     string
	Doc      string
	Examples []Example
	Params   []Param
	Gives    value.Kind
	Method   bool // written x.Name(...)
	Costly   bool // equal calls are computed only once for each record
	Impure   bool // its arguments alone do not decide the result, so the compiler must not compute it

	// Check validates the arguments together, at compile time. It gets each constant prepared, and nil for the others.
	Check func(constants []*Value) error
	// Fields gives all the keys of the resulting object, or nil if the constant arguments do not determine them.
	Fields func(constants []*Value) []string
	// Impl computes the result. Its arguments fit Params and are prepared. It must not keep args.
	Impl func(c *Context, args []*Value) (*Value, error)
}

// Example is a line of the reference, and a test.
type Example struct {
	Expr string
	This string // the record, if it reads one
	Want string // the result as JSON
	Err  string // or the cause of its failure
}

// Param is a parameter. Unless it accepts nil, a nil argument makes the result nil.
type Param struct {
	Name     string
	Accepts  value.Kind
	Optional bool
	Variadic bool
	Lazy     Laziness

	// Prepare checks or converts an argument: a constant when the rule is compiled, any other for each record.
	Prepare func(c *Context, arg *Value) (*Value, error)
}

// Laziness says whether the function itself evaluates an argument, with Context.Eval, and what that argument sees.
type Laziness int

// The kinds of laziness.
const (
	Eager      Laziness = iota
	Deferred            // it sees what the call sees
	PerElement          // it sees # and #index
	Folding             // and #acc too
)

// Param gives the parameter of argument i, which must be within Arity.
func (f *Func) Param(i int) *Param { return &f.Params[min(i, len(f.Params)-1)] }

// Arity gives the least and the most arguments; most is -1 if there is no limit.
func (f *Func) Arity() (least, most int) {
	for _, p := range f.Params {
		if !p.Optional {
			least++
		}
		if p.Variadic {
			return least, -1
		}
	}
	return least, len(f.Params)
}

// Signature gives the call as the reference shows it.
func (f *Func) Signature() string {
	names := make([]string, len(f.Params))
	for i, p := range f.Params {
		names[i] = p.Name
		if p.Variadic {
			names[i] += "..."
		} else if p.Optional {
			names[i] += "?"
		}
	}
	if f.Method {
		return names[0] + "." + f.Name + "(" + strings.Join(names[1:], ", ") + ")"
	}
	return f.Name + "(" + strings.Join(names, ", ") + ")"
}

// ErrArgument is the error for an argument of kinds that the parameter does not accept.
func (f *Func) ErrArgument(p *Param, got value.Kind) *fault.Error {
	err := fault.New(fault.Type, "%s needs %s, not %s", f.Name, p.Accepts&^value.Secret, got)
	if len(f.Params) > 1 && Operators[f.Name] == nil {
		err.Cause = f.Name + "'s " + p.Name + " must be " + (p.Accepts &^ value.Secret).String() + ", not " + got.String()
	}
	got &^= value.Nil
	switch {
	case p.Accepts&value.Any == value.Any:
		err.Cause = f.Name + " cannot take " + got.String()
	case p.Accepts == value.Time && got&(value.Text|value.Number) != 0:
		err.Hint = "date() makes a time of text, and fromUnix() of a number"
	case p.Accepts == value.Number && got&value.Text != 0:
		err.Hint = "int() and decimal() make a number of text"
	case p.Accepts&value.Text != 0 && got == value.Bytes:
		err.Hint = "it is not UTF-8; toBase64() makes text of it"
	case p.Accepts&value.Text != 0 && got == value.List && (f == Operators["contains"]):
		err.Hint = "to search a list, write x in list"
	}
	return err
}

// The parameters that most functions have.

func text(name string) Param { return Param{Name: name, Accepts: value.Text | value.Number} }
func data(name string) Param {
	return Param{Name: name, Accepts: value.Text | value.Number | value.Bytes}
}
func number(name string) Param   { return Param{Name: name, Accepts: value.Number} }
func list(name string) Param     { return Param{Name: name, Accepts: value.List} }
func object(name string) Param   { return Param{Name: name, Accepts: value.Object} }
func anything(name string) Param { return Param{Name: name, Accepts: value.Any &^ value.Nil} }

func optional(p Param) Param { p.Optional = true; return p }
func variadic(p Param) Param { p.Variadic = true; return p }
func orNil(p Param) Param    { p.Accepts |= value.Nil; return p }

// integer is a whole number that fits 64 bits; intOf reads it.
func integer(name string) Param {
	return checked(number(name), func(arg *Value) error {
		if _, ok := arg.Int(); !ok {
			return fault.New(fault.Argument, "%s must be a whole number that fits 64 bits", name)
		}
		return nil
	})
}

func count(name string) Param {
	return checked(number(name), func(arg *Value) error {
		if n, ok := arg.Int(); !ok || n < 0 {
			return fault.New(fault.Argument, "%s must be a whole number, 0 or more", name)
		}
		return nil
	})
}

func upTo(name string, most int64) Param {
	return checked(number(name), func(arg *Value) error {
		if n, ok := arg.Int(); !ok || n < 0 || n > most {
			return fault.New(fault.Argument, "%s must be a whole number from 0 to %d", name, most)
		}
		return nil
	})
}

func checked(p Param, check func(*Value) error) Param {
	p.Prepare = func(_ *Context, arg *Value) (*Value, error) { return arg, check(arg) }
	return p
}

// intOf gives an integer argument, clamped so that sums cannot overflow. No text or list is as long as the limit.
func intOf(arg *Value) int {
	const limit = 1 << 29
	n, _ := arg.Int()
	return int(min(max(n, -limit), limit))
}

// intOr gives an optional argument.
func intOr(args []*Value, i, unset int) int {
	if i < len(args) {
		return intOf(args[i])
	}
	return unset
}
