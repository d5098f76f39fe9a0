package funcs

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/rules/value"
)

var textFuncs = []*Func{
	{
		Name:     "upper",
		Doc:      "Gives text in upper case.",
		Examples: []Example{{Expr: `upper("Zürich")`, Want: `"ZÜRICH"`}},
		Params:   []Param{text("text")},
		Gives:    value.Text,
		Impl:     mapCase('a', unicode.ToUpper),
	},
	{
		Name:     "lower",
		Doc:      "Gives text in lower case.",
		Examples: []Example{{Expr: `lower("iOS")`, Want: `"ios"`}},
		Params:   []Param{text("text")},
		Gives:    value.Text,
		Impl:     mapCase('A', unicode.ToLower),
	},
	{
		Name:     "trim",
		Doc:      "Removes white space, or any of `characters`, from both ends.",
		Examples: []Example{{Expr: `trim("  a b ")`, Want: `"a b"`}, {Expr: `trim("/a/b/", "/")`, Want: `"a/b"`}},
		Params:   []Param{text("text"), optional(text("characters"))},
		Gives:    value.Text,
		Impl: func(c *Context, args []*Value) (*Value, error) {
			if len(args) == 1 {
				return c.Text(strings.TrimSpace(c.read(args[0]))), nil
			}
			if !c.Spend(len(args[0].Text()) * (1 + len(args[1].Text())/8) / 64) {
				return nil, value.ErrExhausted()
			}
			return c.Text(strings.Trim(args[0].Text(), args[1].Text())), nil
		},
	},
	ofTwoTexts("trimPrefix", "prefix", "Removes a prefix, if it is there.", Example{Expr: `trimPrefix("bootstrap-insert", "bootstrap-")`, Want: `"insert"`},
		value.Text, func(c *Context, s, part string) *Value { return c.Text(strings.TrimPrefix(s, part)) }),
	ofTwoTexts("trimSuffix", "suffix", "Removes a suffix, if it is there.", Example{Expr: `trimSuffix("a.json", ".json")`, Want: `"a"`},
		value.Text, func(c *Context, s, part string) *Value { return c.Text(strings.TrimSuffix(s, part)) }),
	ofTwoTexts("hasPrefix", "prefix", "Says whether text starts with a prefix.", Example{Expr: `hasPrefix(13800000000, "138")`, Want: `true`},
		value.Bool, func(_ *Context, s, part string) *Value { return value.BoolOf(strings.HasPrefix(s, part)) }),
	ofTwoTexts("hasSuffix", "suffix", "Says whether text ends with a suffix.", Example{Expr: `hasSuffix("a.json", ".csv")`, Want: `false`},
		value.Bool, func(_ *Context, s, part string) *Value { return value.BoolOf(strings.HasSuffix(s, part)) }),
	ofTwoTexts("indexOf", "part", "Gives the position of the first `part`, or -1.", Example{Expr: `indexOf("上海-浦东", "-")`, Want: `2`},
		value.Number, func(c *Context, s, part string) *Value { return c.position(s, strings.Index(s, part)) }),
	ofTwoTexts("lastIndexOf", "part", "Gives the position of the last `part`, or -1.", Example{Expr: `lastIndexOf("a.b.c", ".")`, Want: `3`},
		value.Number, func(c *Context, s, part string) *Value { return c.position(s, strings.LastIndex(s, part)) }),
	{
		Name: "substr",
		Doc:  "Gives `length` characters from `start`, or as many as there are. A `start` that comes out negative is 0; for the end of a text, write `text[-4:]`.",
		Examples: []Example{
			{Expr: `substr(this.city, 0, 2)`, This: `{"city":"上海市"}`, Want: `"上海"`},
			{Expr: `substr("abc", 1, 99)`, Want: `"bc"`},
			{Expr: `substr("abc", 0, -1)`, Err: "length must be a whole number, 0 or more"},
		},
		Params: []Param{text("text"), integer("start"), optional(count("length"))},
		Gives:  value.Text,
		Impl: func(c *Context, args []*Value) (*Value, error) {
			s := c.read(args[0])
			s = s[offsetOf(s, intOf(args[1])):]
			return c.Text(s[:offsetOf(s, intOr(args, 2, len(s)))]), nil
		},
	},
	splitter("split", "Splits text at each separator, into at most `n` parts. It is plain text, not a pattern, and an empty one gives the characters.",
		Example{Expr: `split("a,b,c", ",", 2)`, Want: `["a","b,c"]`}, false),
	splitter("splitAfter", "As `split`, but each part keeps its separator.", Example{Expr: `splitAfter("a,b", ",")`, Want: `["a,","b"]`}, true),
	{
		Name:     "replace",
		Doc:      "Replaces each `old`, or the first `n`. It is plain text, not a pattern.",
		Examples: []Example{{Expr: `replace("a.b.c", ".", "_")`, Want: `"a_b_c"`}},
		Params:   []Param{text("text"), text("old"), text("new"), optional(integer("n"))},
		Gives:    value.Text,
		Impl: func(c *Context, args []*Value) (*Value, error) {
			s, old, with := c.read(args[0]), args[1].Text(), args[2].Text()
			if n := strings.Count(s, old); !c.Spend(n) || !c.SpendBytes(n*len(with)) {
				return nil, value.ErrExhausted()
			}
			return c.Text(strings.Replace(s, old, with, intOr(args, 3, -1))), nil
		},
	},
	{
		Name:     "repeat",
		Doc:      "Gives text `n` times over.",
		Examples: []Example{{Expr: `repeat("ab", 2)`, Want: `"abab"`}},
		Params:   []Param{text("text"), count("n")},
		Gives:    value.Text,
		Impl: func(c *Context, args []*Value) (*Value, error) {
			if !c.SpendBytes(len(args[0].Text()) * intOf(args[1])) {
				return nil, value.ErrExhausted()
			}
			return c.Text(strings.Repeat(args[0].Text(), intOf(args[1]))), nil
		},
	},
}

// mapCase flips the case of the 26 ASCII letters from first ('a' or 'A'), and calls convert for characters outside ASCII.
func mapCase(first byte, convert func(rune) rune) func(*Context, []*Value) (*Value, error) {
	return func(c *Context, args []*Value) (*Value, error) {
		mapped := c.Scratch()
		for _, r := range c.read(args[0]) {
			switch {
			case r >= utf8.RuneSelf:
				mapped = utf8.AppendRune(mapped, convert(r))
			case byte(r)-first < 26:
				mapped = append(mapped, byte(r)^('a'-'A'))
			default:
				mapped = append(mapped, byte(r))
			}
		}
		return c.Built(mapped), nil
	}
}

func ofTwoTexts(name, second, doc string, example Example, gives value.Kind, impl func(c *Context, s, part string) *Value) *Func {
	return &Func{Name: name, Doc: doc, Examples: []Example{example}, Params: []Param{text("text"), text(second)}, Gives: gives,
		Impl: func(c *Context, args []*Value) (*Value, error) { return impl(c, c.read(args[0]), args[1].Text()), nil }}
}

func (c *Context) position(s string, offset int) *Value {
	if offset < 0 {
		return c.Int(-1)
	}
	return c.int(utf8.RuneCountInString(s[:offset]))
}

func splitter(name, doc string, example Example, keepSeparator bool) *Func {
	return &Func{Name: name, Doc: doc, Examples: []Example{example}, Gives: value.List,
		Params: []Param{text("text"), text("separator"), optional(integer("n"))},
		Impl: func(c *Context, args []*Value) (*Value, error) {
			s, separator := c.read(args[0]), args[1].Text()
			parts := strings.Count(s, separator) + 1
			if separator == "" {
				parts -= 2
			}
			if n := intOr(args, 2, -1); n >= 0 {
				parts = min(parts, n)
			}
			if !c.Spend(2 * parts) {
				return nil, value.ErrExhausted()
			}
			items := c.Items(parts)
			for ; parts > 1; parts-- {
				end := offsetOf(s, 1)
				if separator != "" {
					end = strings.Index(s, separator)
				}
				next := end + len(separator)
				if keepSeparator {
					end = next
				}
				items, s = append(items, element(c.Text(s[:end]))), s[next:]
			}
			if parts == 1 {
				items = append(items, element(c.Text(s)))
			}
			return c.List(items), nil
		}}
}
