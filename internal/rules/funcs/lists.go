package funcs

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/value"
)

var listFuncs = []*Func{
	{
		Name:     "len",
		Doc:      "Gives the number of a list's elements, an object's fields, text's characters or binary data's bytes.",
		Examples: []Example{{Expr: `len("上海")`, Want: `2`}, {Expr: `len(this.tags)`, This: `{"tags":[1,2,3]}`, Want: `3`}},
		Params:   []Param{{Name: "x", Accepts: value.List | value.Object | value.Text | value.Number | value.Bytes}},
		Gives:    value.Number,
		Impl: func(c *Context, args []*Value) (*Value, error) {
			switch args[0].Kind() {
			case value.List, value.Object:
				return c.int(len(args[0].Items())), nil
			case value.Bytes:
				return c.int(len(args[0].Text())), nil
			}
			return c.int(utf8.RuneCountInString(c.read(args[0]))), nil
		},
	},
	{
		Name:     "first",
		Doc:      "Gives the first element, or nil.",
		Examples: []Example{{Expr: `first([7, 8])`, Want: `7`}},
		Params:   []Param{list("list")},
		Gives:    value.Any,
		Impl:     func(_ *Context, args []*Value) (*Value, error) { return args[0].Index(0), nil },
	},
	{
		Name:     "last",
		Doc:      "Gives the last element, or nil.",
		Examples: []Example{{Expr: `last([7, 8])`, Want: `8`}},
		Params:   []Param{list("list")},
		Gives:    value.Any,
		Impl:     func(_ *Context, args []*Value) (*Value, error) { return args[0].Index(-1), nil },
	},
	{
		Name:     "take",
		Doc:      "Gives the first `n` elements, or as many as there are.",
		Examples: []Example{{Expr: `take([1, 2, 3], 2)`, Want: `[1,2]`}},
		Params:   []Param{list("list"), count("n")},
		Gives:    value.List,
		Impl: func(c *Context, args []*Value) (*Value, error) {
			items := args[0].Items()
			return c.List(items[:min(intOf(args[1]), len(items))]), nil
		},
	},
	{
		Name:     "reverse",
		Doc:      "Gives the elements from last to first.",
		Examples: []Example{{Expr: `reverse([1, 2, 3])`, Want: `[3,2,1]`}},
		Params:   []Param{list("list")},
		Gives:    value.List,
		Impl: func(c *Context, args []*Value) (*Value, error) {
			items := c.copyOf(args[0])
			slices.Reverse(items)
			return c.List(items), nil
		},
	},
	{
		Name:     "concat",
		Doc:      "Gives the elements of all the lists. Text is joined with `+`.",
		Examples: []Example{{Expr: `concat([1], this.more ?? [], [2, 3])`, This: `{}`, Want: `[1,2,3]`}},
		Params:   []Param{variadic(list("lists"))},
		Gives:    value.List,
		Impl: func(c *Context, args []*Value) (*Value, error) {
			var items []value.Item
			for _, arg := range args {
				items = append(items, c.members(arg)...)
			}
			return c.List(items), nil
		},
	},
	{
		Name:     "flatten",
		Doc:      "Gives the elements of nested lists, at any depth, as one list.",
		Examples: []Example{{Expr: `flatten([1, [2, [3]]])`, Want: `[1,2,3]`}},
		Params:   []Param{list("list")},
		Gives:    value.List,
		Impl: func(c *Context, args []*Value) (*Value, error) {
			items, err := c.flatten(nil, args[0], 0)
			return c.List(items), err
		},
	},
	{
		Name:     "uniq",
		Doc:      "Gives the first of each set of equal elements.",
		Examples: []Example{{Expr: `uniq(this)`, This: `[2,1,2.0,"1",[3],[3]]`, Want: `[2,1,"1",[3]]`}},
		Params:   []Param{list("list")},
		Gives:    value.List,
		Impl:     uniq,
	},
	{
		Name:     "sort",
		Doc:      "Gives numbers, texts or times in `\"asc\"` (the default) or `\"desc\"` order. Nils come last.",
		Examples: []Example{{Expr: `sort([3, nil, 10, 2], "desc")`, Want: `[10,3,2,null]`}},
		Params:   []Param{list("list"), orderParam},
		Gives:    value.List,
		Impl: func(c *Context, args []*Value) (*Value, error) {
			return c.sorted(args[0].Items(), args[0].Items(), args[1:])
		},
	},
	{
		Name:     "join",
		Doc:      "Joins texts and numbers. A nil element makes the result nil.",
		Examples: []Example{{Expr: `join(["a", 1, "b"], "-")`, Want: `"a-1-b"`}},
		Params:   []Param{list("list"), optional(text("separator"))},
		Gives:    value.Text,
		Impl:     join,
	},
}

var orderParam = optional(checked(Param{Name: "order", Accepts: value.Text}, func(arg *Value) error {
	if arg.Text() != "asc" && arg.Text() != "desc" {
		return fault.New(fault.Argument, `the order must be "asc" or "desc"`)
	}
	return nil
}))

func (c *Context) copyOf(list *Value) []value.Item {
	items := c.members(list)
	return append(c.Items(len(items)), items...)
}

func (c *Context) flatten(dst []value.Item, v *Value, depth int) (_ []value.Item, err error) {
	if !v.Is(value.List) {
		return append(dst, element(v)), nil
	}
	if depth > maxDepth {
		return nil, value.ErrTooDeep()
	}
	for _, item := range c.members(v) {
		if dst, err = c.flatten(dst, item.Value, depth+1); err != nil {
			return nil, err
		}
	}
	return dst, nil
}

func uniq(c *Context, args []*Value) (*Value, error) {
	var items []value.Item
	seen := map[string]bool{}
	for _, item := range c.members(args[0]) {
		identity, err := c.appendIdentity(nil, item.Value, 0)
		if err != nil {
			return nil, err
		}
		if !seen[string(identity)] {
			seen[string(identity)], items = true, append(items, item)
		}
	}
	return c.List(items), nil
}

// appendIdentity appends text that is the same for equal values, so that uniq need not compare every pair.
func (c *Context) appendIdentity(dst []byte, v *Value, depth int) (_ []byte, err error) {
	switch {
	case depth > maxDepth:
		return nil, value.ErrTooDeep()
	case !c.Spend(2):
		return nil, value.ErrExhausted()
	}
	switch v.Kind() {
	case value.Number:
		if v, err = c.Plain(v); err != nil {
			return nil, err
		}
	case value.Text:
		v = c.Text(v.Text())
	case value.Time:
		if v, err = c.Time(v.Time().UTC()); err != nil {
			return nil, err
		}
	case value.List, value.Object:
		items := c.copyOf(v)
		slices.SortStableFunc(items, func(a, b value.Item) int { return strings.Compare(a.Key, b.Key) })
		dst = append(dst, '(', byte(v.Kind()))
		for _, item := range items {
			if dst, err = c.AppendJSON(dst, c.Text(item.Key)); err == nil {
				dst, err = c.appendIdentity(dst, item.Value, depth+1)
			}
			if err != nil {
				return nil, err
			}
		}
		return append(dst, ')'), nil
	}
	return c.AppendJSON(dst, v)
}

// sorted orders items by their keys, and keeps the order of ties.
func (c *Context) sorted(items, keys []value.Item, order []*Value) (_ *Value, err error) {
	if !c.Spend(2 * len(keys)) {
		return nil, value.ErrExhausted()
	}
	direction := 1
	if len(order) > 0 && order[0].Text() == "desc" {
		direction = -1
	}
	places := make([]int, len(keys))
	for i := range places {
		places[i] = i
	}
	slices.SortFunc(places, func(i, j int) int {
		x, y, result := keys[i].Value, keys[j].Value, 0
		switch {
		case x == nil && y != nil:
			return 1
		case x != nil && y == nil:
			return -1
		case x != nil && err == nil && c.Spend(1):
			result, err = c.Compare(x, y)
		}
		if result == 0 {
			return i - j
		}
		return result * direction
	})
	result := c.Items(len(places))
	for _, i := range places {
		result = append(result, items[i])
	}
	return c.List(result), err
}

func join(c *Context, args []*Value) (*Value, error) {
	separator := ""
	if len(args) > 1 {
		separator = args[1].Text()
	}
	joined := c.Scratch()
	for i, item := range c.members(args[0]) {
		switch {
		case item.Value == nil:
			return nil, nil
		case !item.Value.Is(value.Text | value.Number):
			return nil, fault.New(fault.Type, "join needs elements that are text or numbers, not %s", item.Value.Kind())
		case !c.SpendAppend(joined, len(separator)+len(item.Value.Text())):
			return nil, value.ErrExhausted()
		case i > 0:
			joined = append(joined, separator...)
		}
		joined = append(joined, item.Value.Text()...)
	}
	return c.Built(joined), nil
}
