package funcs

import (
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/value"
)

var controlFuncs = []*Func{
	{
		Name: "lookup",
		Doc: "Gives the row of a table that has this key, or nil. A number finds its digits, so `7` finds `\"7\"`. " +
			"Letter case and spaces count. The table is one of the processor's `tables`.",
		Examples: []Example{
			{Expr: `lookup("cities", this.city).name`, This: `{"city":21}`, Want: `"上海"`},
			{Expr: `lookup("cities", "none")`, Want: `null`},
		},
		Params: []Param{{Name: "table", Accepts: value.Text, Prepare: declaredTable}, text("key")},
		Gives:  value.Object,
		Costly: true,
		Impure: true,
		Impl:   lookup,
	},
	{
		Name:     "tombstone",
		Doc:      "As the result of a transform, gives a record with a null value, which deletes its key from a compacted topic.",
		Examples: []Example{{Expr: `this.op == "d" ? tombstone() : this.after`, This: `{"op":"d"}`, Want: `a tombstone`}},
		Gives:    value.Tombstone,
		Impl:     func(*Context, []*Value) (*Value, error) { return value.TombstoneResult, nil },
	},
	{
		Name:     "drop",
		Doc:      "As the result of a transform, gives no record. The rule has still matched, so `stop` and `matched` apply.",
		Examples: []Example{{Expr: `this.after ?? drop()`, This: `{"op":"d"}`, Want: `no record`}},
		Gives:    value.Drop,
		Impl:     func(*Context, []*Value) (*Value, error) { return value.DropResult, nil },
	},
	Fail,
	Try,
}

// Fail is fail(). The caller moves a constant message into the cause, as only a computed one can quote a record.
var Fail = &Func{
	Name:     "fail",
	Doc:      "Fails the record, also if `message` is nil. A computed message may quote the record, so it goes to the dead letter and not to the log.",
	Examples: []Example{{Expr: `this.id ?? fail("no id")`, This: `{}`, Err: "no id"}},
	Params:   []Param{orNil(text("message"))},
	Impure:   true,
	Impl: func(c *Context, args []*Value) (*Value, error) {
		const longest = 1000
		err := fault.New(fault.Fail, "fail() was called")
		if args[0] != nil {
			message := c.read(args[0])
			err.Detail = strings.Clone(message[:offsetOf(message, longest)])
		}
		return nil, err
	},
}

// Try is try(). The compiler gives it the kinds of its arguments.
var Try = &Func{
	Name: "try",
	Doc:  "Gives `x`, or `fallback` if `x` fails. A nil `x` is no failure, and a limit that was passed cannot be caught.",
	Examples: []Example{
		{Expr: `try(int(this.age), -1)`, This: `{"age":"n/a"}`, Want: `-1`},
		{Expr: `try(int(this.age), -1)`, This: `{}`, Want: `null`},
	},
	Params: []Param{{Name: "x", Accepts: ^value.Kind(0), Lazy: Deferred}, {Name: "fallback", Accepts: ^value.Kind(0), Lazy: Deferred}},
	Impl: func(c *Context, args []*Value) (*Value, error) {
		const failureSteps = 100
		v, err := c.Eval(args[0], NoElement)
		if err == nil || fault.From(err).Kind == fault.Limit || fault.From(err).Kind == fault.Internal {
			return v, err
		}
		c.Spend(failureSteps)
		return c.Eval(args[1], NoElement)
	},
}

func declaredTable(c *Context, name *Value) (*Value, error) {
	if !slices.Contains(c.Env.Tables, name.Text()) {
		return nil, errUndeclared("table", c.Env.Tables)
	}
	return name, nil
}

func declaredSecret(c *Context, name *Value) (*Value, error) {
	key, ok := c.Env.Secrets[name.Text()]
	switch {
	case !ok:
		return nil, errUndeclared("secret", slices.Collect(maps.Keys(c.Env.Secrets)))
	case key == "":
		return nil, fault.New(fault.Argument, "the secret is empty").Hinted("anyone could compute a hash with an empty key")
	}
	return value.NewSecret(key), nil
}

func errUndeclared(what string, declared []string) error {
	err := fault.New(fault.Argument, "no %s has this name", what)
	if len(declared) == 0 {
		return err.Hinted("declare it under %ss in the rules processor", what)
	}
	return err.Hinted("the %ss are %s", what, strings.Join(slices.Sorted(slices.Values(declared)), ", "))
}

func lookup(c *Context, args []*Value) (*Value, error) {
	rows := c.Tables[args[0].Text()]
	if rows == nil {
		return nil, fault.New(fault.Internal, "the table is not loaded")
	}
	c.read(args[1])
	json := rows.Find(&c.Arena, args[1])
	if json == "" {
		return nil, nil
	}
	c.SpendBytes(len(json))
	if json != c.lastRow.json {
		c.lastRow.json = json
		c.lastRow.row, _ = c.Parse(json) // it was validated when the table was loaded
	}
	return c.lastRow.row, nil
}
