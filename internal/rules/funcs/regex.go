package funcs

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/value"
)

var regexFuncs = []*Func{
	{
		Name: "regexExtract",
		Doc: "Gives one group of the first match, by number or name, or nil. Group 0 is the whole match. Patterns are " +
			"[RE2](https://github.com/google/re2/wiki/Syntax); write them in backquotes, where a backslash needs no second one.",
		Examples: []Example{
			{Expr: "regexExtract(this.url, `[?&]src=([^&]*)`, 1)", This: `{"url":"/a?x=1&src=p77"}`, Want: `"p77"`},
			{Expr: "regexExtract(\"abc\", `\\d+`, 0)", Want: `null`},
		},
		Params: []Param{text("text"), patternParam, text("group")},
		Gives:  value.Text,
		Costly: true,
		Check: func(constants []*Value) (err error) {
			if constants[1] != nil && constants[2] != nil {
				_, err = patternOf(constants[1]).group(constants[2].Text())
			}
			return err
		},
		Impl: func(c *Context, args []*Value) (*Value, error) {
			p := patternOf(args[1])
			group, err := p.group(args[2].Text())
			if err != nil || !p.spend(c, args[0]) {
				return nil, err
			}
			text, match := p.first(args[0].Text())
			return c.matchedGroup(text, match, p.groupInMatch(args[2].Text(), group, match)), nil
		},
	},
	{
		Name:     "regexGroups",
		Doc:      "Gives the named groups of the first match as an object, or nil. A group that took no part is nil.",
		Examples: []Example{{Expr: "regexGroups(\"GET /a\", `(?P<verb>\\w+) (?P<path>\\S+)(?P<rest> .+)?`)", Want: `{"verb":"GET","path":"/a","rest":null}`}},
		Params:   []Param{text("text"), patternParam},
		Gives:    value.Object,
		Costly:   true,
		Check: func(constants []*Value) error {
			if constants[1] != nil && strings.Join(patternOf(constants[1]).SubexpNames(), "") == "" {
				return fault.New(fault.Argument, "the pattern has no named group").Hinted("name one as (?P<name>...), or use regexExtract")
			}
			return nil
		},
		Fields: func(constants []*Value) []string {
			if constants[1] == nil {
				return nil
			}
			return slices.DeleteFunc(slices.Clone(patternOf(constants[1]).SubexpNames()), func(name string) bool { return name == "" })
		},
		Impl: regexGroups,
	},
	{
		Name:     "regexReplace",
		Doc:      "Replaces every match. In `with`, `$1` or `${name}` is a group, and `$$` is a dollar sign.",
		Examples: []Example{{Expr: "regexReplace(\"card 1111-2222\", `\\d{4}-(\\d{4})`, \"x$1x\")", Want: `"card x2222x"`}},
		Params:   []Param{text("text"), patternParam, text("with")},
		Gives:    value.Text,
		Costly:   true,
		Check: func(constants []*Value) (err error) {
			if constants[1] != nil && constants[2] != nil {
				_, err = patternOf(constants[1]).expand(nil, constants[2].Text(), "", nil)
			}
			return err
		},
		Impl: regexReplace,
	},
}

func patternOf(arg *Value) *pattern { return arg.Payload().(*pattern) }

// spend counts the steps of a search before it runs, because a running search cannot be stopped.
func (p *pattern) spend(c *Context, text *Value) bool {
	return c.Spend((4 + len(text.Text())/4) * p.weight)
}

func (p *pattern) group(name string) (int, error) {
	group, err := strconv.Atoi(name)
	if err != nil {
		group = p.SubexpIndex(name)
	}
	if group < 0 || group > p.NumSubexp() {
		return 0, fault.New(fault.Argument, "the pattern has no such group").Hinted("it has %d; group 0 is the whole match", p.NumSubexp())
	}
	return group, nil
}

// groupInMatch gives the group of this name that took part in the match, as alternatives may share a name.
func (p *pattern) groupInMatch(name string, first int, match []int) int {
	if match != nil && match[2*first] < 0 {
		for group, other := range p.SubexpNames() {
			if other == name && match[2*group] >= 0 {
				return group
			}
		}
	}
	return first
}

func (c *Context) matchedGroup(text string, match []int, group int) *Value {
	if match == nil || match[2*group] < 0 {
		return nil
	}
	return c.Text(text[match[2*group]:match[2*group+1]])
}

func matches(c *Context, args []*Value) (*Value, error) {
	if args[0] == nil || args[1] == nil {
		return value.False, nil
	}
	p := patternOf(args[1])
	text, possible := p.candidate(args[0].Text())
	return value.BoolOf(p.spend(c, args[0]) && possible && p.MatchString(text)), nil
}

func regexGroups(c *Context, args []*Value) (*Value, error) {
	p := patternOf(args[1])
	if !p.spend(c, args[0]) {
		return nil, value.ErrExhausted()
	}
	text, match := p.first(args[0].Text())
	if match == nil {
		return nil, nil
	}
	groups := c.Object(c.Items(p.NumSubexp()))
	for i, name := range p.SubexpNames() {
		if earlier, _ := groups.Field(name); name != "" && earlier == nil { // alternatives may share a name
			groups.Set(name, c.matchedGroup(text, match, i))
		}
	}
	return groups, nil
}

func regexReplace(c *Context, args []*Value) (*Value, error) {
	p, text, with := patternOf(args[1]), args[0].Text(), args[2].Text()
	if !p.spend(c, args[0]) {
		return nil, value.ErrExhausted()
	}
	all, err := p.findAll(c, text, 2*time.Second)
	if err != nil {
		return nil, err
	}
	replaced, done := c.Scratch(), 0
	for _, match := range all {
		if !c.SpendAppend(replaced, len(with)+strings.Count(with, "$")*(match[1]-match[0])) {
			return nil, value.ErrExhausted()
		}
		if replaced, err = p.expand(append(replaced, text[done:match[0]]...), with, text, match); err != nil {
			return nil, err
		}
		done = match[1]
	}
	return c.Built(append(replaced, text[done:]...)), nil
}

// findAll gives every match. With a pattern such as a*b|a, each match scans all the rest of the text, and that cost
// cannot be counted in advance. So on a long text it asks for more matches in each round, and checks the clock between.
func (p *pattern) findAll(c *Context, text string, timeLimit time.Duration) ([][]int, error) {
	const short = 4 << 10
	if _, possible := p.candidate(text); !possible {
		return nil, nil
	}
	if len(text) <= short {
		all := p.FindAllStringSubmatchIndex(text, -1)
		c.Spend(len(all) * (2 + len(text)/64))
		return all, nil
	}
	for most, start := 16, time.Now(); ; most *= 4 {
		all := p.FindAllStringSubmatchIndex(text, most)
		switch {
		case !c.Spend(len(all) * (2 + p.NumSubexp()/4)):
			return nil, value.ErrExhausted()
		case len(all) < most:
			return all, nil
		case time.Since(start) > timeLimit:
			return nil, fault.New(fault.Limit, "the pattern took more than %v on this text", timeLimit)
		}
	}
}

// backslashGroup is a group as sed, SQL and Python spell it.
var backslashGroup = regexp.MustCompile(`\\(\d|g<)`)

// expand fills in the groups. Regexp.Expand would read $1x as a group named 1x, and ignore a group that does not exist.
func (p *pattern) expand(dst []byte, with, text string, match []int) ([]byte, error) {
	if strings.Contains(with, `\`) && backslashGroup.MatchString(with) {
		return nil, fault.New(fault.Argument, `\1 is not a group`).Hinted("write $1")
	}
	for {
		literal, rest, found := strings.Cut(with, "$")
		dst = append(dst, literal...)
		if !found {
			return dst, nil
		}
		var name string
		if name, with = groupName(rest); name == "" {
			dst, with = append(dst, '$'), strings.TrimPrefix(rest, "$")
			continue
		}
		group, err := p.group(name)
		if err != nil {
			return nil, fault.From(err).Hinted("it has %d; for a dollar sign, write $$", p.NumSubexp())
		}
		if group = p.groupInMatch(name, group, match); match != nil && match[2*group] >= 0 {
			dst = append(dst, text[match[2*group]:match[2*group+1]]...)
		}
	}
}

// groupName splits what follows a dollar sign: digits, a word, or either in braces.
func groupName(s string) (name, rest string) {
	if end := strings.IndexAny(s, "}$"); end > 0 && s[0] == '{' && s[end] == '}' { // never past the next dollar sign, to stay linear
		return s[1:end], s[end+1:]
	}
	if rest = strings.TrimLeft(s, "0123456789"); rest == s {
		rest = strings.TrimLeft(s, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789")
	}
	return s[:len(s)-len(rest)], rest
}
