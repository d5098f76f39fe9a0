package funcs

import (
	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/value"
)

var numberFuncs = []*Func{
	{
		Name: "decimal",
		Doc: "Gives a number that keeps its scale through every operator, from a number or text. Division has 34 digits. " +
			"With `scale`, it is rounded half away from zero, and padded. It is written as a JSON number.",
		Examples: []Example{
			{Expr: `decimal("1.50") * 2`, Want: `3.00`},
			{Expr: `decimal(this.cents * 0.8715, 2)`, This: `{"cents":1150}`, Want: `1002.23`},
			{Expr: `decimal(1) / 3`, Want: `0.3333333333333333333333333333333333`},
			{Expr: `decimal("1,50")`, Err: "the text is not a number"},
		},
		Params: []Param{numeric("x"), optional(upTo("scale", value.MaxScale))},
		Gives:  value.Number,
		Impl: func(c *Context, args []*Value) (*Value, error) {
			if len(args) == 1 {
				return c.Decimal(args[0])
			}
			return c.Rescale(args[0], intOf(args[1]))
		},
	},
	rounding("round", "Gives the nearest whole number; a half goes away from zero. For places, use `decimal(x, scale)`.",
		Example{Expr: `round(-2.5)`, Want: `-3`}, value.HalfAwayFromZero),
	rounding("floor", "Rounds down.", Example{Expr: `floor(-7 / 2)`, Want: `-4`}, value.Floor),
	rounding("ceil", "Rounds up.", Example{Expr: `ceil(7 / 2)`, Want: `4`}, value.Ceiling),
	{
		Name:     "abs",
		Doc:      "Gives a number without its sign.",
		Examples: []Example{{Expr: `abs(-9223372036854775808)`, Want: `9223372036854775808`}},
		Params:   []Param{number("x")},
		Gives:    value.Number,
		Impl: func(c *Context, args []*Value) (*Value, error) {
			if args[0].Sign() >= 0 {
				return args[0], nil
			}
			return c.Calculate('*', args[0], c.Int(-1))
		},
	},
	{
		Name:     "log2",
		Doc:      "Gives the logarithm to base 2, in floating point.",
		Examples: []Example{{Expr: `log2(1024)`, Want: `10`}, {Expr: `log2(-1)`, Err: "the result is not a number"}},
		Params:   []Param{number("x")},
		Gives:    value.Number,
		Impl:     func(c *Context, args []*Value) (*Value, error) { return c.Log2(args[0]) },
	},
	aggregate("max", "Gives the greatest of numbers, texts or times, and of the elements of lists of them.",
		Example{Expr: `max(1, [9007199254740993, 9007199254740992])`, Want: `9007199254740993`}, ordered, extreme(1)),
	aggregate("min", "Gives the least, likewise.", Example{Expr: `min(this)`, This: `[2.50,7]`, Want: `2.50`}, ordered, extreme(-1)),
	aggregate("mean", "Gives the average of numbers and lists of them. That of none is nil.",
		Example{Expr: `mean([1, 2, 4.5])`, Want: `2.5`}, value.Number, (*Context).mean),
	aggregate("median", "Gives the middle number, or the average of the two in the middle.",
		Example{Expr: `median([9, 1, 2, 3])`, Want: `2.5`}, value.Number, func(c *Context, items []value.Item) (*Value, error) {
			sorted, err := c.sorted(items, items, nil)
			if err != nil {
				return nil, err
			}
			return c.mean(sorted.Items()[(len(items)-1)/2 : len(items)/2+1])
		}),
}

const ordered = value.Number | value.Text | value.Time | value.Duration

// numeric is a number, or text that spells one.
func numeric(name string) Param {
	p := text(name)
	p.Prepare = func(c *Context, arg *Value) (*Value, error) {
		if arg.Is(value.Number) {
			return arg, nil
		}
		n, ok := c.ParseNumber(c.read(arg))
		if !ok {
			return nil, fault.New(fault.Argument, "the text is not a number")
		}
		return n, nil
	}
	return p
}

func rounding(name, doc string, example Example, how value.Rounding) *Func {
	return &Func{Name: name, Doc: doc, Examples: []Example{example}, Params: []Param{number("x")}, Gives: value.Number,
		Impl: func(c *Context, args []*Value) (*Value, error) { return c.Round(args[0], how) }}
}

// aggregate declares a function of values and lists of them. Its impl sees at least one, and no nil.
func aggregate(name, doc string, example Example, kinds value.Kind, impl func(*Context, []value.Item) (*Value, error)) *Func {
	return &Func{Name: name, Doc: doc, Examples: []Example{example}, Gives: kinds,
		Params: []Param{{Name: "values", Accepts: kinds | value.List, Variadic: true}},
		Impl: func(c *Context, args []*Value) (_ *Value, err error) {
			items := c.Items(len(args))
			for _, arg := range args {
				if items, err = c.flatten(items, arg, 0); err != nil {
					return nil, err
				}
			}
			for _, item := range items {
				if item.Value == nil {
					return nil, nil
				}
				if !item.Value.Is(kinds) {
					return nil, fault.New(fault.Type, "%s cannot take %s", name, item.Value.Kind())
				}
			}
			if len(items) == 0 {
				return nil, nil
			}
			return impl(c, items)
		}}
}

func extreme(direction int) func(*Context, []value.Item) (*Value, error) {
	return func(c *Context, items []value.Item) (*Value, error) {
		best := items[0].Value
		for _, item := range items[1:] {
			order, err := c.Compare(item.Value, best)
			if err != nil || c.Exhausted() {
				return nil, err
			}
			if order == direction {
				best = item.Value
			}
		}
		return best, nil
	}
}

func (c *Context) sum(items []value.Item) (total *Value, err error) {
	total = c.Int(0)
	for _, item := range items {
		switch {
		case item.Value == nil || c.Exhausted():
			return nil, nil
		case !item.Value.Is(value.Number):
			return nil, fault.New(fault.Type, "sum needs numbers, not %s", item.Value.Kind())
		}
		if total, err = c.Calculate('+', total, item.Value); err != nil {
			return nil, err
		}
	}
	return total, nil
}

func (c *Context) mean(items []value.Item) (*Value, error) {
	total, err := c.sum(items)
	if total == nil {
		return nil, err
	}
	return c.Calculate('/', total, c.int(len(items)))
}
