package funcs

import (
	"encoding/base64"
	"strings"

	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/value"
)

var conversionFuncs = []*Func{
	{
		Name: "int",
		Doc:  "Gives the whole part of a number, or the whole number that text spells.",
		Examples: []Example{
			{Expr: `int(-7 / 2)`, Want: `-3`},
			{Expr: `int("09")`, Want: `9`},
			{Expr: `int("1.5")`, Err: "the text is not a whole number"},
		},
		Params: []Param{text("x")},
		Gives:  value.Number,
		Impl: func(c *Context, args []*Value) (*Value, error) {
			if args[0].Is(value.Number) {
				return c.Round(args[0], value.TowardZero)
			}
			n, ok := c.ParseNumber(c.read(args[0]))
			if !ok || !spelledWhole(n) {
				return nil, fault.New(fault.Argument, "the text is not a whole number")
			}
			return c.Plain(n)
		},
	},
	{
		Name:     "float",
		Doc:      "Gives a number, or the number that text spells, with no trailing zeros. It stays exact.",
		Examples: []Example{{Expr: `float("19.90")`, Want: `19.9`}, {Expr: `float("NaN")`, Err: "the text is not a number"}},
		Params:   []Param{numeric("x")},
		Gives:    value.Number,
		Impl:     func(c *Context, args []*Value) (*Value, error) { return c.Plain(args[0]) },
	},
	{
		Name:     "string",
		Doc:      "Gives text: a number's digits, a time in RFC 3339, a list or an object as JSON.",
		Examples: []Example{{Expr: `string(this.id)`, This: `{"id":18446744073709551615}`, Want: `"18446744073709551615"`}, {Expr: `string(1e9)`, Want: `"1000000000"`}},
		Params:   []Param{anything("x")},
		Gives:    value.Text,
		Impl: func(c *Context, args []*Value) (*Value, error) {
			switch x := args[0]; x.Kind() {
			case value.Text, value.Number:
				return c.Text(x.Text()), nil
			case value.Time:
				return c.Built(x.AppendTime(c.Scratch())), nil
			case value.Duration:
				return c.Text(x.Duration().String()), nil
			case value.Zone:
				return c.Text(x.Zone().String()), nil
			case value.Bytes:
				return nil, fault.New(fault.Type, "binary data is not text").Hinted("toBase64() makes text of it")
			}
			return toJSON(c, args)
		},
	},
	{
		Name:     "type",
		Doc:      "Gives one of `" + strings.Join(TypeNames, "`, `") + "`. A number is a `float` if it is written with a point or an exponent.",
		Examples: []Example{{Expr: `map(this, type(#))`, This: `[1,1.0,"a",[],{},null]`, Want: `["int","float","string","array","map",null]`}},
		Params:   []Param{anything("x")},
		Gives:    value.Text,
		Impl: func(c *Context, args []*Value) (*Value, error) {
			if args[0].Is(value.Number) && !spelledWhole(args[0]) {
				return c.Text("float"), nil
			}
			return c.Text(typeNames[args[0].Kind()]), nil
		},
	},
	{
		Name: "fromJSON",
		Doc:  "Parses JSON text, and keeps its digits and the order of its keys.",
		Examples: []Example{
			{Expr: `fromJSON(this.body)`, This: `{"body":"{\"b\": 9007199254740993, \"a\": 3.10}"}`, Want: `{"b":9007199254740993,"a":3.10}`},
			{Expr: `fromJSON("{} x")`, Err: "the text is not valid JSON: more text after the value at byte 3"},
		},
		Params: []Param{data("text")},
		Gives:  value.JSON,
		Costly: true,
		Impl:   func(c *Context, args []*Value) (*Value, error) { return c.ParseJSON("the text", c.read(args[0])) },
	},
	{
		Name:     "toJSON",
		Doc:      "Gives compact JSON text. Nil gives `null`.",
		Examples: []Example{{Expr: `toJSON({b: [1, nil], a: "<"})`, Want: `"{\"b\":[1,null],\"a\":\"<\"}"`}},
		Params:   []Param{orNil(anything("x"))},
		Gives:    value.Text,
		Impl:     toJSON,
	},
	{
		Name:     "toBase64",
		Doc:      "Encodes text or binary data as standard Base64.",
		Examples: []Example{{Expr: `toBase64("hi")`, Want: `"aGk="`}},
		Params:   []Param{data("data")},
		Gives:    value.Text,
		Impl: func(c *Context, args []*Value) (*Value, error) {
			return c.Built(base64.StdEncoding.AppendEncode(c.Scratch(), []byte(c.read(args[0])))), nil
		},
	},
	{
		Name:     "fromBase64",
		Doc:      "Decodes standard Base64. What is not UTF-8 is binary data: it can be a result, a key or a header, and can be hashed, but cannot go into JSON.",
		Examples: []Example{{Expr: `fromBase64("aGk=")`, Want: `"hi"`}, {Expr: `fromBase64("a-")`, Err: "the text is not Base64"}},
		Params:   []Param{text("text")},
		Gives:    value.Text | value.Bytes,
		Impl: func(c *Context, args []*Value) (*Value, error) {
			decoded, err := base64.StdEncoding.DecodeString(c.read(args[0]))
			if err != nil {
				return nil, fault.New(fault.Argument, "the text is not Base64")
			}
			return c.TextOrBytes(value.View(decoded)), nil
		},
	},
}

// TypeNames are the results of type().
var TypeNames = []string{"bool", "int", "float", "string", "bytes", "array", "map", "time.Time", "time.Duration", "time.Location"}

var typeNames = map[value.Kind]string{
	value.Bool: "bool", value.Number: "int", value.Text: "string", value.Bytes: "bytes", value.List: "array", value.Object: "map",
	value.Time: "time.Time", value.Duration: "time.Duration", value.Zone: "time.Location",
}

func spelledWhole(n *Value) bool { return !strings.ContainsAny(n.Text(), ".eE") }

func toJSON(c *Context, args []*Value) (*Value, error) {
	json, err := c.AppendJSON(c.Scratch(), args[0])
	if err != nil {
		return nil, err
	}
	return c.Built(json), nil
}

// MaxJSON is the size of the largest text that rules read as JSON.
const MaxJSON = 16 << 20

// ParseJSON parses a text that an error will call `what`.
func (c *Context) ParseJSON(what, json string) (*Value, error) {
	if len(json) > MaxJSON {
		return nil, fault.New(fault.Limit, "%s is larger than %d MiB, the most that is read as JSON", what, MaxJSON>>20)
	}
	v, err := c.Parse(json)
	switch {
	case err == nil:
		return v, nil
	case err.TooDeep:
		return nil, fault.New(fault.Limit, "%s is %v", what, err)
	}
	return nil, fault.New(fault.JSON, "%s is not valid JSON: %v", what, err)
}
