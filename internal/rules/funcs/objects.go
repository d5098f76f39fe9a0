package funcs

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/value"
)

var objectFuncs = []*Func{
	{
		Name: "pick",
		Doc: "Gives these fields of an object, in the order of the arguments, and skips those that it lacks. " +
			"An argument may be a list of names. A name is not a path.",
		Examples: []Example{
			{Expr: `pick(this, "b", "a", "z")`, This: `{"a":1.50,"b":null,"c":3}`, Want: `{"b":null,"a":1.50}`},
			{Expr: `pick({a: 1, b: 2, c: 3}, split("c,a", ","))`, Want: `{"c":3,"a":1}`},
		},
		Params: []Param{object("object"), names("names")},
		Gives:  value.Object,
		Check:  checkNames,
		Impl:   pick,
	},
	{
		Name: "omit",
		Doc: "Gives an object without these dotted paths. An argument may be a list of paths. A path goes into each " +
			"element of a list on its way, and also removes a key that is spelled with those dots. " +
			"It fails if it leads into text that may hold the field, such as JSON in a string.",
		Examples: []Example{
			{Expr: `omit(this, "pin", "card.cvc")`, This: `{"pin":1,"card":{"cvc":2,"brand":"x"}}`, Want: `{"card":{"brand":"x"}}`},
			{Expr: `omit(this, "cards.cvc")`, This: `{"cards":[{"cvc":1,"n":1},{"n":2}]}`, Want: `{"cards":[{"n":1},{"n":2}]}`},
			{Expr: `omit({card: toJSON({cvc: 2})}, "card.cvc")`, Err: "a path leads into text, from which omit can remove no field"},
		},
		Params: []Param{object("object"), names("paths")},
		Gives:  value.Object,
		Check:  checkNames,
		Impl:   omit,
	},
	{
		Name:     "merge",
		Doc:      "Gives the fields of all the objects. A later value wins, and each key keeps its first place. Nil counts as `{}`. It does not go into nested objects.",
		Examples: []Example{{Expr: `merge({a: 1, b: 2}, nil, {c: 3, a: 4})`, Want: `{"a":4,"b":2,"c":3}`}},
		Params:   []Param{variadic(orNil(object("objects")))},
		Gives:    value.Object,
		Impl: func(c *Context, args []*Value) (*Value, error) {
			size := 0
			for _, arg := range args {
				size += len(c.members(arg))
			}
			if c.Exhausted() {
				return nil, value.ErrExhausted()
			}
			merged := c.Object(append(c.Items(size), args[0].Items()...))
			for _, arg := range args[1:] {
				for _, item := range arg.Items() {
					merged.Set(item.Key, item.Value)
				}
			}
			return merged, nil
		},
	},
	Get,
	{
		Name:     "keys",
		Doc:      "Gives an object's keys, in order.",
		Examples: []Example{{Expr: `keys({b: 1, a: 2})`, Want: `["b","a"]`}},
		Params:   []Param{object("object")},
		Gives:    value.List,
		Impl:     listOfMembers(func(c *Context, item value.Item) *Value { return c.Text(item.Key) }),
	},
	{
		Name:     "values",
		Doc:      "Gives an object's values, in order.",
		Examples: []Example{{Expr: `values({b: 1, a: 2})`, Want: `[1,2]`}},
		Params:   []Param{object("object")},
		Gives:    value.List,
		Impl:     listOfMembers(func(_ *Context, item value.Item) *Value { return item.Value }),
	},
	{
		Name:     "toPairs",
		Doc:      "Gives an object as a list of `[key, value]`.",
		Examples: []Example{{Expr: `toPairs({b: 1, a: 2})`, Want: `[["b",1],["a",2]]`}},
		Params:   []Param{object("object")},
		Gives:    value.List,
		Impl: listOfMembers(func(c *Context, item value.Item) *Value {
			return c.List(append(c.Items(2), element(c.Text(item.Key)), element(item.Value)))
		}),
	},
	{
		Name:     "fromPairs",
		Doc:      "Gives the object of a list of `[key, value]`.",
		Examples: []Example{{Expr: `fromPairs(filter(toPairs(this), #[1] != nil))`, This: `{"b":1,"x":null,"a":2}`, Want: `{"b":1,"a":2}`}},
		Params:   []Param{list("pairs")},
		Gives:    value.Object,
		Impl: func(c *Context, args []*Value) (*Value, error) {
			pairs := c.members(args[0])
			result := c.Object(c.Items(len(pairs)))
			for _, pair := range pairs {
				if !pair.Value.Is(value.List) || len(pair.Value.Items()) != 2 || !pair.Value.Index(0).Is(value.Text|value.Number) {
					return nil, fault.New(fault.Type, "each pair must be a list of a key, which is text, and a value")
				}
				result.Set(c.read(pair.Value.Index(0)), pair.Value.Index(1))
			}
			return result, nil
		},
	},
}

func listOfMembers(convert func(*Context, value.Item) *Value) func(*Context, []*Value) (*Value, error) {
	return func(c *Context, args []*Value) (*Value, error) {
		members := c.members(args[0])
		items := c.Items(len(members))
		for _, item := range members {
			items = append(items, element(convert(c, item)))
		}
		return c.List(items), nil
	}
}

func names(name string) Param {
	return Param{Name: name, Accepts: value.Text | value.Number | value.List, Variadic: true}
}

const plainNamesHint = `write plain names; omit also takes "card.cvc", and goes into lists by itself`

func isPathPattern(name string) bool {
	return strings.ContainsAny(name, "*[") || strings.HasPrefix(name, "$.")
}

// checkNames refuses names that would match no field. With such a name, omit would keep what it was meant to remove.
func checkNames(constants []*Value) error {
	for _, arg := range constants[1:] {
		for _, item := range append(slices.Clone(arg.Items()), element(arg)) {
			if !item.Value.Is(value.Text) {
				continue
			}
			switch name := item.Value.Text(); {
			case strings.Contains(name, ","):
				return fault.New(fault.Argument, "%q would be one name", name).Hinted(`give each its own argument: "a", "b"`)
			case isPathPattern(name), strings.HasPrefix(name, "this."):
				return fault.New(fault.Argument, "%q would be taken letter for letter", name).Hinted(plainNamesHint)
			}
		}
	}
	return nil
}

func (c *Context) eachName(args []*Value, visit func(name string) error) error {
	for _, arg := range args {
		items := []value.Item{element(arg)}
		if arg.Is(value.List) {
			items = arg.Items()
		}
		for _, item := range items {
			if !item.Value.Is(value.Text | value.Number) {
				return fault.New(fault.Type, "a name must be text, not %s", item.Value.Kind())
			}
			if !c.Spend(1) {
				return value.ErrExhausted()
			}
			if err := visit(c.read(item.Value)); err != nil {
				return err
			}
		}
	}
	return nil
}

func pick(c *Context, args []*Value) (*Value, error) {
	size := 0
	for _, arg := range args[1:] {
		size += max(len(arg.Items()), 1)
	}
	picked := c.Object(c.Items(size))
	err := c.eachName(args[1:], func(name string) error {
		if member, ok := args[0].Field(name); ok {
			picked.Set(name, member)
		} else if head, _, dotted := strings.Cut(name, "."); dotted {
			if nested, _ := args[0].Field(head); nested.Is(value.Object) {
				return fault.New(fault.Argument, "pick takes names, not paths").Hinted(`write {user: pick(this.user, "id")}`)
			}
		}
		return nil
	})
	return picked, err
}
