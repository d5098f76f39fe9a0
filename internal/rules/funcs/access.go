package funcs

import (
	"strings"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/jsonscan"
	"github.com/sluice/sluice/internal/rules/value"
)

const maxDepth = jsonscan.MaxDepth

// Get is get(), and x[key] where the key is computed.
var Get = &Func{
	Name: "get",
	Doc:  "Gives `from[key]`: an object's field, a list's element or a character of text, or nil. A negative index counts from the end.",
	Examples: []Example{
		{Expr: `get({kiosk: "k"}, this.via) ?? "other"`, This: `{"via":"web"}`, Want: `"other"`},
		{Expr: `get([1, 2, 3], -1)`, Want: `3`},
	},
	Params: []Param{anything("from"), {Name: "key", Accepts: value.Text | value.Number | value.Bool}},
	Gives:  value.Any,
	Impl:   func(c *Context, args []*Value) (*Value, error) { return c.Member(args[0], args[1]) },
}

// Member gives from[key]. It gives nil if there is no such member, or if from is of a kind that has no members.
func (c *Context) Member(from, key *Value) (*Value, error) {
	switch {
	case from.Is(value.Object):
		name, err := c.fieldName(key)
		member, _ := from.Field(name)
		return member, err
	case from.Is(value.Text|value.Bytes) && key.Is(value.Text) && holdsObject(c.read(from)):
		return nil, fault.New(fault.Type, "a field is read from text that holds JSON").Hinted("parse it with fromJSON() first")
	case !from.Is(value.List | value.Text):
		return nil, nil
	case key.Is(value.Text) && (key.Text() == "length" || key.Text() == "size"):
		return nil, fault.New(fault.Type, "%s has no field %s", from.Kind(), key.Text()).Hinted("write len(x)")
	case !key.Is(value.Number):
		return nil, nil
	}
	if _, whole := key.Int(); !whole {
		return nil, fault.New(fault.Argument, "an index must be a whole number that fits 64 bits")
	}
	i := intOf(key)
	if from.Is(value.List) {
		return from.Index(i), nil
	}
	text := c.read(from)
	if i < 0 {
		i += utf8.RuneCountInString(text)
	}
	if text = text[offsetOf(text, i):]; i < 0 || text == "" {
		return nil, nil
	}
	return c.Text(text[:offsetOf(text, 1)]), nil
}

const jsonSpace = " \t\r\n\ufeff"

// holdsObject says whether text starts as a JSON object with a field does.
func holdsObject(text string) bool {
	rest, opens := strings.CutPrefix(strings.TrimLeft(text, jsonSpace), "{")
	return opens && strings.HasPrefix(strings.TrimLeft(rest, jsonSpace+`\`), `"`)
}

// fieldName gives the key that a value stands for in an object: 7.0 is "7".
func (c *Context) fieldName(key *Value) (string, error) {
	switch key.Kind() {
	case value.Text:
		return c.read(key), nil
	case value.Number:
		plain, err := c.Plain(key)
		if err != nil {
			return "", err
		}
		return plain.Text(), nil
	case value.Bool, value.Nil:
		name, err := c.AppendJSON(nil, key)
		return string(name), err
	}
	return "", fault.New(fault.Type, "%s cannot be a key", key.Kind())
}

// Slice is x[from:to].
var Slice = &Func{
	Name:   "a slice",
	Params: []Param{{Name: "value", Accepts: value.List | value.Text | value.Number}, integer("start"), optional(integer("end"))},
	Gives:  value.List | value.Text,
	Impl: func(c *Context, args []*Value) (*Value, error) {
		bounds := func(size int) (from, to int) {
			clamp := func(i int) int {
				if i < 0 {
					i += size
				}
				return min(max(i, 0), size)
			}
			from = clamp(intOf(args[1]))
			return from, max(from, clamp(intOr(args, 2, size)))
		}
		if args[0].Is(value.List) {
			from, to := bounds(len(args[0].Items()))
			return c.List(args[0].Items()[from:to]), nil
		}
		text := c.read(args[0])
		from, to := bounds(utf8.RuneCountInString(text))
		return c.Text(text[offsetOf(text, from):offsetOf(text, to)]), nil
	},
}

// List is [a, b, ...].
var List = &Func{
	Name:   "a list",
	Params: []Param{variadic(optional(orNil(anything("elements"))))},
	Gives:  value.List,
	Impl: func(c *Context, args []*Value) (*Value, error) {
		items := c.Items(len(args))
		for _, arg := range args {
			items = append(items, element(arg))
		}
		return c.List(items), nil
	},
}

// Object is {key: value, ...}; its arguments are keys and values in turn.
var Object = &Func{
	Name:   "an object",
	Params: List.Params,
	Gives:  value.Object,
	Impl: func(c *Context, args []*Value) (*Value, error) {
		result := c.Object(c.Items(len(args) / 2))
		for i := 0; i < len(args); i += 2 {
			if !args[i].Is(value.Text | value.Number) {
				return nil, fault.New(fault.Type, "a key must be text, not %s", args[i].Kind())
			}
			result.Set(c.read(args[i]), args[i+1])
		}
		return result, nil
	},
}

// offsetOf gives the offset in bytes of character n, clamped to the text.
func offsetOf(text string, n int) int {
	for offset := range text {
		if n <= 0 {
			return offset
		}
		n--
	}
	return len(text)
}
