package funcs

import (
	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/value"
)

var bitFuncs = []*Func{
	bitwise("bitand", "Gives the bits that are set in both of two signed 64-bit integers.", Example{Expr: `bitand(6, 3)`, Want: `2`},
		func(x, y int64) int64 { return x & y }),
	bitwise("bitor", "Gives the bits that are set in either.", Example{Expr: `bitor(6, 3)`, Want: `7`}, func(x, y int64) int64 { return x | y }),
	bitwise("bitxor", "Gives the bits that are set in just one. The operator `^` is a power.", Example{Expr: `bitxor(6, 3)`, Want: `5`},
		func(x, y int64) int64 { return x ^ y }),
	bitwise("bitnand", "Gives the bits of `x` that are not set in `y`.", Example{Expr: `bitnand(6, 3)`, Want: `4`}, func(x, y int64) int64 { return x &^ y }),
	{
		Name:     "bitnot",
		Doc:      "Flips every bit.",
		Examples: []Example{{Expr: `bitnot(0)`, Want: `-1`}},
		Params:   []Param{integer("x")},
		Gives:    value.Number,
		Impl: func(c *Context, args []*Value) (*Value, error) {
			x, _ := args[0].Int()
			return c.Int(^x), nil
		},
	},
	shift("bitshl", "Shifts left, and fails if a bit is lost.", []Example{{Expr: `bitshl(1, 4)`, Want: `16`}, {Expr: `bitshl(1, 63)`, Err: errShift}},
		func(x int64, n int) (int64, bool) { return x << n, x<<n>>n == x }),
	shift("bitshr", "Shifts right, and keeps the sign.", []Example{{Expr: `bitshr(-16, 2)`, Want: `-4`}},
		func(x int64, n int) (int64, bool) { return x >> n, true }),
	shift("bitushr", "Shifts right, and fills with zeros.", []Example{{Expr: `bitushr(-1, 60)`, Want: `15`}},
		func(x int64, n int) (int64, bool) { return int64(uint64(x) >> n), true }),
}

const errShift = "overflow: the result does not fit 64 bits"

func bitwise(name, doc string, example Example, op func(x, y int64) int64) *Func {
	return &Func{Name: name, Doc: doc, Examples: []Example{example}, Params: []Param{integer("x"), integer("y")}, Gives: value.Number,
		Impl: func(c *Context, args []*Value) (*Value, error) {
			x, _ := args[0].Int()
			y, _ := args[1].Int()
			return c.Int(op(x, y)), nil
		}}
}

func shift(name, doc string, examples []Example, op func(x int64, n int) (int64, bool)) *Func {
	return &Func{Name: name, Doc: doc, Examples: examples, Params: []Param{integer("x"), count("n")}, Gives: value.Number,
		Impl: func(c *Context, args []*Value) (*Value, error) {
			x, _ := args[0].Int()
			result, fits := op(x, intOf(args[1]))
			if !fits {
				return nil, fault.New(fault.Number, errShift)
			}
			return c.Int(result), nil
		}}
}
