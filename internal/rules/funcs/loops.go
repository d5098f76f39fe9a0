package funcs

import (
	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/value"
)

var (
	predicate  = Param{Name: "predicate", Accepts: value.Bool | value.Nil, Lazy: PerElement}
	perElement = Param{Name: "expression", Accepts: value.Any, Lazy: PerElement}
)

var loopFuncs = []*Func{
	{
		Name: "map",
		Doc: "Gives the result of the expression for each element. In every loop `#` is the element, `.name` is short for " +
			"`#.name`, and `#index` is its place. An object goes in parentheses.",
		Examples: []Example{{Expr: `map(this, ({sku: .id, slot: #index}))`, This: `[{"id":"a"},{"id":"b"}]`, Want: `[{"sku":"a","slot":0},{"sku":"b","slot":1}]`}},
		Params:   []Param{list("list"), perElement},
		Gives:    value.List,
		Impl: func(c *Context, args []*Value) (*Value, error) {
			items, err := c.mapped(args)
			return c.List(items), err
		},
	},
	{
		Name:     "filter",
		Doc:      "Gives the elements for which the predicate is true.",
		Examples: []Example{{Expr: `filter([1, nil, 5], # > 2)`, Want: `[5]`}},
		Params:   []Param{list("list"), predicate},
		Gives:    value.List,
		Impl: func(c *Context, args []*Value) (*Value, error) {
			all := args[0].Items()
			kept := c.Items(len(all))
			err := c.test(args, forward, func(i int, holds bool) bool {
				if holds {
					kept = append(kept, all[i])
				}
				return true
			})
			return c.List(kept), err
		},
	},
	search("all", "Says whether the predicate is true for every element.", Example{Expr: `all([1, 2], # > 0)`, Want: `true`},
		forward, false, value.Bool, func(_ *Context, _ *Value, i int) *Value { return value.BoolOf(i < 0) }),
	search("any", "Says whether the predicate is true for some element.", Example{Expr: `any([1, 2], # > 1)`, Want: `true`},
		forward, true, value.Bool, func(_ *Context, _ *Value, i int) *Value { return value.BoolOf(i >= 0) }),
	search("none", "Says whether the predicate is true for no element.", Example{Expr: `none([1, 2], # > 1)`, Want: `false`},
		forward, true, value.Bool, func(_ *Context, _ *Value, i int) *Value { return value.BoolOf(i < 0) }),
	{
		Name:     "one",
		Doc:      "Says whether the predicate is true for exactly one element.",
		Examples: []Example{{Expr: `one([1, 2, 3], # > 1)`, Want: `false`}},
		Params:   []Param{list("list"), predicate},
		Gives:    value.Bool,
		Impl: func(c *Context, args []*Value) (*Value, error) {
			n, err := c.countTrue(args)
			return value.BoolOf(n == 1), err
		},
	},
	{
		Name:     "count",
		Doc:      "Counts the elements for which the predicate is true or, without one, that are true.",
		Examples: []Example{{Expr: `count(split("banana", ""), # == "a")`, Want: `3`}, {Expr: `count([true, nil, true])`, Want: `2`}},
		Params:   []Param{list("list"), optional(predicate)},
		Gives:    value.Number,
		Impl: func(c *Context, args []*Value) (*Value, error) {
			n, err := c.countTrue(args)
			return c.int(n), err
		},
	},
	search("find", "Gives the first element for which the predicate is true, or nil.", Example{Expr: `find([1, 2, 3], # > 1)`, Want: `2`},
		forward, true, value.Any, foundElement),
	search("findIndex", "Gives the place of the first element for which the predicate is true, or nil.", Example{Expr: `findIndex([1, 2, 3], # > 1)`, Want: `1`},
		forward, true, value.Number, foundIndex),
	search("findLast", "Gives the last element for which the predicate is true, or nil.", Example{Expr: `findLast([1, 2, 3], # > 1)`, Want: `3`},
		backward, true, value.Any, foundElement),
	search("findLastIndex", "Gives the place of the last element for which the predicate is true, or nil.", Example{Expr: `findLastIndex([1, 2, 3], # > 5)`, Want: `null`},
		backward, true, value.Number, foundIndex),
	{
		Name:     "sum",
		Doc:      "Adds the elements, or the results of the expression. One nil makes the sum nil.",
		Examples: []Example{{Expr: `sum(this, .price * (.n ?? 1))`, This: `[{"price":0.1},{"price":0.1,"n":2}]`, Want: `0.3`}},
		Params:   []Param{list("list"), optional(perElement)},
		Gives:    value.Number,
		Impl: func(c *Context, args []*Value) (*Value, error) {
			items, err := c.mapped(args)
			if err != nil {
				return nil, err
			}
			return c.sum(items)
		},
	},
	{
		Name:     "reduce",
		Doc:      "Folds a list: `#acc` is the result so far. It starts as `initial`, or as the first element. An empty list with no `initial` gives nil.",
		Examples: []Example{{Expr: `reduce([1, 2, 3], #acc * 10 + #, 9)`, Want: `9123`}},
		Params:   []Param{list("list"), {Name: "expression", Accepts: value.Any, Lazy: Folding}, optional(anything("initial"))},
		Gives:    value.Any,
		Impl: func(c *Context, args []*Value) (_ *Value, err error) {
			items, result, i := args[0].Items(), args[0].Index(0), 1
			if len(args) > 2 {
				result, i = args[2], 0
			}
			for ; i < len(items) && err == nil; i++ {
				result, err = c.Eval(args[1], Element{items[i].Value, i, result})
			}
			return result, err
		},
	},
	{
		Name:     "groupBy",
		Doc:      "Gives an object of lists, keyed by the results of the expression in the order of their first use. Nil is the key `null`.",
		Examples: []Example{{Expr: `groupBy([1, 2, 3], # % 2)`, Want: `{"1":[1,3],"0":[2]}`}},
		Params:   []Param{list("list"), perElement},
		Gives:    value.Object,
		Impl:     groupBy,
	},
	{
		Name:     "sortBy",
		Doc:      "Sorts, as `sort` does, by the results of the expression. Ties keep their order.",
		Examples: []Example{{Expr: `sortBy(this, .at, "desc")`, This: `[{"at":1},{},{"at":2}]`, Want: `[{"at":2},{"at":1},{}]`}},
		Params:   []Param{list("list"), perElement, orderParam},
		Gives:    value.List,
		Impl: func(c *Context, args []*Value) (*Value, error) {
			keys, err := c.mapped(args)
			if err != nil {
				return nil, err
			}
			return c.sorted(args[0].Items(), keys, args[2:])
		},
	},
}

// each gives the result of a loop's expression, args[1], for an element of its list; with no expression, the element.
func (c *Context) each(args []*Value, i int) (*Value, error) {
	if len(args) == 1 {
		return args[0].Index(i), nil
	}
	return c.Eval(args[1], Element{Value: args[0].Index(i), Index: i})
}

func (c *Context) mapped(args []*Value) ([]value.Item, error) {
	size := len(c.members(args[0]))
	results := c.Items(size)
	for i := range size {
		result, err := c.each(args, i)
		if err != nil {
			return nil, err
		}
		results = append(results, element(result))
	}
	return results, nil
}

// Truth reads a condition, in which nil is false.
func Truth(v *Value) (bool, error) {
	if !v.Is(value.Bool | value.Nil) {
		return false, ErrCondition(v.Kind())
	}
	return v == value.True, nil
}

// ErrCondition is the error for a condition that is not a bool.
func ErrCondition(got value.Kind) *fault.Error {
	return fault.New(fault.Type, "a condition must be true or false, not %s", got).Hinted("compare it with something, as in x != nil")
}

const forward, backward = false, true

// test runs a loop's predicate on each element, for as long as visit gives true.
func (c *Context) test(args []*Value, fromEnd bool, visit func(i int, holds bool) bool) error {
	size := len(c.members(args[0]))
	for i := range size {
		if fromEnd {
			i = size - 1 - i
		}
		result, err := c.each(args, i)
		if err != nil {
			return err
		}
		if holds, err := Truth(result); err != nil || !visit(i, holds) {
			return err
		}
	}
	return nil
}

func (c *Context) countTrue(args []*Value) (n int, err error) {
	err = c.test(args, forward, func(_ int, holds bool) bool {
		if holds {
			n++
		}
		return true
	})
	return n, err
}

// search declares a loop that stops at the first element whose predicate equals until. result gets its index, or -1.
func search(name, doc string, example Example, fromEnd, until bool, gives value.Kind, result func(c *Context, list *Value, i int) *Value) *Func {
	return &Func{Name: name, Doc: doc, Examples: []Example{example}, Params: []Param{list("list"), predicate}, Gives: gives,
		Impl: func(c *Context, args []*Value) (*Value, error) {
			found := -1
			err := c.test(args, fromEnd, func(i int, holds bool) bool {
				if holds == until {
					found = i
				}
				return found < 0
			})
			return result(c, args[0], found), err
		}}
}

func foundElement(_ *Context, list *Value, i int) *Value {
	if i < 0 {
		return nil
	}
	return list.Index(i)
}

func foundIndex(c *Context, _ *Value, i int) *Value {
	if i < 0 {
		return nil
	}
	return c.int(i)
}

func groupBy(c *Context, args []*Value) (*Value, error) {
	keys, err := c.mapped(args)
	if err != nil {
		return nil, err
	}
	var groups []value.Item
	members := map[string][]value.Item{}
	for i, key := range keys {
		name, err := c.fieldName(key.Value)
		if err != nil {
			return nil, err
		}
		if members[name] == nil {
			groups = append(groups, value.Item{Key: name})
		}
		members[name] = append(members[name], args[0].Items()[i])
	}
	for i := range groups {
		groups[i].Value = c.List(members[groups[i].Key])
	}
	return c.Object(groups), nil
}
