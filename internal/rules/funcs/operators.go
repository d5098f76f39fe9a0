package funcs

import (
	"math"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/value"
)

// Operators holds the binary operators that always evaluate both sides. The compiler makes jumps of &&, || and ??.
var Operators = map[string]*Func{}

func init() {
	for _, f := range []*Func{
		arithmetic('+', add), arithmetic('-', subtract), arithmetic('*', multiply), arithmetic('/', nil), arithmetic('%', nil),
		{Name: "**", Params: []Param{number("base"), number("exponent")}, Gives: value.Number,
			Impl: func(c *Context, args []*Value) (*Value, error) { return c.Power(args[0], args[1]) }},
		{Name: "..", Params: []Param{integer("the start"), integer("the end")}, Gives: value.List, Impl: numbersFromTo},
		equality("==", true), equality("!=", false),
		ordering("<", -1, -1), ordering("<=", -1, 0), ordering(">", 1, 1), ordering(">=", 0, 1),
		{Name: "in", Params: []Param{orNil(anything("x")), {Name: "collection", Accepts: value.List | value.Object | value.Nil}}, Gives: value.Bool, Impl: isIn},
		textTest("contains", strings.Contains), textTest("startsWith", strings.HasPrefix), textTest("endsWith", strings.HasSuffix),
		{Name: "matches", Params: []Param{orNil(text("text")), orNil(patternParam)}, Gives: value.Bool, Impl: matches},
	} {
		Operators[f.Name] = f
	}
	Operators["^"] = Operators["**"]
}

// Not is ! and not.
var Not = &Func{
	Name: "!", Params: []Param{{Name: "x", Accepts: value.Bool | value.Nil}}, Gives: value.Bool,
	Impl: func(_ *Context, args []*Value) (*Value, error) { return value.BoolOf(args[0] != value.True), nil },
}

// Negate is the minus sign.
var Negate = &Func{
	Name: "-", Params: []Param{{Name: "x", Accepts: value.Number | value.Duration}}, Gives: value.Number | value.Duration,
	Impl: func(c *Context, args []*Value) (*Value, error) {
		return Operators["*"].Impl(c, append(args, c.Int(-1)))
	},
}

// Arithmetic gives the kind of the result of an operator on values of two kinds, or 0 if it does not take them.
func Arithmetic(op string, x, y value.Kind) value.Kind {
	switch both := x | y; {
	case both == value.Number:
		return value.Number
	case op == "+" && both == value.Text:
		return value.Text
	case op == "+" && both == value.Time|value.Duration, op == "-" && x == value.Time && y == value.Duration:
		return value.Time
	case (op == "+" || op == "-") && both == value.Duration, op == "-" && both == value.Time, op == "*" && both == value.Number|value.Duration:
		return value.Duration
	}
	return 0
}

// ErrArithmetic is the error for kinds that an operator does not take.
func ErrArithmetic(op string, x, y value.Kind) *fault.Error {
	err := fault.New(fault.Type, "%s cannot take %s and %s", op, x, y)
	switch both := (x | y) &^ (value.Nil | value.Bytes); {
	case both == value.Text|value.Number && op == "+":
		err.Hint = "join with string(x), or add with int(x) or decimal(x)"
	case both&^value.Number == value.Text:
		err.Hint = "int() and decimal() make a number of text"
	case both == value.Time|value.Number:
		err.Hint = `write a duration as duration("90s")`
	case both == value.List && op == "+":
		err.Hint = "concat() joins lists"
	case both == value.Object && op == "+":
		err.Hint = "merge() joins objects"
	}
	return err
}

// arithmetic declares an operator. others computes it when the operands are not both numbers.
func arithmetic(op value.Operation, others func(c *Context, x, y *Value) (*Value, error)) *Func {
	name := string(rune(op))
	return &Func{Name: name, Params: []Param{anything("x"), anything("y")}, Impl: func(c *Context, args []*Value) (*Value, error) {
		x, y := args[0], args[1]
		switch {
		case x.Kind()|y.Kind() == value.Number:
			return c.Calculate(op, x, y)
		case Arithmetic(name, x.Kind(), y.Kind()) == 0:
			return nil, ErrArithmetic(name, x.Kind(), y.Kind())
		}
		return others(c, x, y)
	}}
}

func add(c *Context, x, y *Value) (*Value, error) {
	switch {
	case x.Is(value.Text):
		return c.Built(append(append(c.Scratch(), x.Text()...), y.Text()...)), nil
	case x.Is(value.Time):
		return c.Time(x.Time().Add(y.Duration()))
	case y.Is(value.Time):
		return add(c, y, x)
	}
	return c.duration(c.Calculate('+', c.Int(int64(x.Duration())), c.Int(int64(y.Duration()))))
}

func subtract(c *Context, x, y *Value) (*Value, error) {
	if y.Is(value.Duration) {
		return add(c, x, c.Duration(-y.Duration()))
	}
	d := x.Time().Sub(y.Time())
	if d == math.MaxInt64 || d == math.MinInt64 { // Sub saturates
		return nil, errLongDuration()
	}
	return c.Duration(d), nil
}

func multiply(c *Context, x, y *Value) (*Value, error) {
	if x.Is(value.Number) {
		x, y = y, x
	}
	return c.duration(c.Calculate('*', c.Int(int64(x.Duration())), y))
}

func (c *Context) duration(nanoseconds *Value, err error) (*Value, error) {
	if err == nil {
		nanoseconds, err = c.Round(nanoseconds, value.HalfAwayFromZero)
	}
	if err != nil {
		return nil, err
	}
	n, fits := nanoseconds.Int()
	if !fits || n == math.MinInt64 {
		return nil, errLongDuration()
	}
	return c.Duration(time.Duration(n)), nil
}

func errLongDuration() error {
	return fault.New(fault.Number, "overflow: a duration holds at most 292 years")
}

func numbersFromTo(c *Context, args []*Value) (*Value, error) {
	from, _ := args[0].Int()
	to, _ := args[1].Int()
	if to < from {
		return c.List(nil), nil
	}
	size := int(min(uint64(to-from), value.MaxSteps)) + 1
	if size > value.MaxSteps/3 || !c.Spend(size) {
		c.Spend(value.MaxSteps + 1)
		return nil, value.ErrExhausted()
	}
	items := c.Items(size)
	for i := range size {
		items = append(items, element(c.Int(from+int64(i))))
	}
	return c.List(items), nil
}

func equality(name string, want bool) *Func {
	return &Func{Name: name, Params: []Param{orNil(anything("x")), orNil(anything("y"))}, Gives: value.Bool,
		Impl: func(c *Context, args []*Value) (*Value, error) {
			same, err := c.Equal(args[0], args[1])
			return value.BoolOf(same == want), err
		}}
}

// ordering declares an operator that is true if the result of Compare is between least and most, inclusive.
func ordering(name string, least, most int) *Func {
	return &Func{Name: name, Params: []Param{orNil(anything("x")), orNil(anything("y"))}, Gives: value.Bool,
		Impl: func(c *Context, args []*Value) (*Value, error) {
			if args[0] == nil || args[1] == nil {
				return value.False, nil
			}
			order, err := c.Compare(args[0], args[1])
			return value.BoolOf(least <= order && order <= most), err
		}}
}

func textTest(name string, test func(text, part string) bool) *Func {
	return &Func{Name: name, Params: []Param{orNil(data("text")), orNil(data("part"))}, Gives: value.Bool,
		Impl: func(c *Context, args []*Value) (*Value, error) {
			if args[0].Is(value.Bytes) && args[1].Is(value.Text|value.Number) {
				return nil, value.ErrNotText()
			}
			return value.BoolOf(args[0] != nil && args[1] != nil && test(c.read(args[0]), args[1].Text())), nil
		}}
}

// InRange is x in from..to. It does not build the list, which for a wide range would exceed the limit on steps.
var InRange = &Func{
	Name: "in", Params: []Param{orNil(anything("x")), orNil(integer("the start")), orNil(integer("the end"))}, Gives: value.Bool,
	Impl: func(c *Context, args []*Value) (*Value, error) {
		if args[0] == nil || args[1] == nil || args[2] == nil {
			return value.False, nil
		}
		from, _ := args[1].Int()
		to, _ := args[2].Int()
		nearest := from
		if args[0].Is(value.Number) {
			n, _ := args[0].Int()
			nearest = min(max(n, from), to)
		}
		same, err := c.Equal(args[0], c.Int(nearest))
		return value.BoolOf(same && from <= to), err
	},
}

// isIn fails for "12" in [12], as == does. It does not fail if the list also holds an element of x's kind.
func isIn(c *Context, args []*Value) (*Value, error) {
	x, collection := args[0], args[1]
	if collection.Is(value.Object) && x != nil {
		name, err := c.fieldName(x)
		_, ok := collection.Field(name)
		return value.BoolOf(ok), err
	}
	if !collection.Is(value.List) {
		return value.False, nil
	}
	var seen, confused value.Kind
	c.Spend(len(collection.Items()) / 4)
	for _, item := range collection.Items() {
		kind := item.Value.Kind()
		seen |= kind
		if value.Confusable(x.Kind(), kind) {
			confused = kind
		} else if same, err := c.Equal(x, item.Value); same || err != nil {
			return value.True, err
		}
	}
	if confused != 0 && seen&x.Kind() == 0 {
		return nil, value.ErrCompare(x.Kind(), confused)
	}
	return value.False, nil
}
