package funcs

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/value"
)

type pattern struct {
	*regexp.Regexp
	weight int // the relative cost of matching one byte, which grows with the size of the compiled pattern

	// Go tries a pattern at every position unless it starts with plain text. These let a search skip ahead.
	required string // text that every match holds
	lead     int    // the most bytes that a match can have before required, or unbounded
}

const unbounded = -1

var patternParam = cachedParam("pattern", func(text string) (*Value, error) {
	if strings.Contains(text, "\b") {
		return nil, fault.New(fault.Argument, `in quotes, \b is a backspace`).Hinted(`write the pattern in backquotes; in a MySQL INSERT, also type \\b`)
	}
	if err := checkBackslashes(text); err != nil {
		return nil, err
	}
	p, err := compilePattern(text)
	return value.NewOpaque(p), err
})

func compilePattern(text string) (*pattern, error) {
	parsed, err := syntax.Parse(text, syntax.Perl)
	if bad, ok := errors.AsType[*syntax.Error](err); ok { // err's text is not used, as it could quote a pattern from a record
		return nil, fault.New(fault.Argument, "bad pattern: %s", bad.Code).Hinted("patterns are RE2, which has no lookaround and no backreferences")
	}
	program, err := syntax.Compile(parsed.Simplify())
	const largest = 20_000
	if err != nil || len(program.Inst) > largest {
		return nil, fault.New(fault.Argument, "the pattern is too large")
	}
	p := &pattern{Regexp: regexp.MustCompile(text), weight: 1 + len(program.Inst)/32}
	p.findRequired(parsed, 0)
	return p, nil
}

// findRequired sets required to the longest literal that every match holds. lead is the most bytes that a match can
// have before re, and the result is the most that it can have up to the end of re.
func (p *pattern) findRequired(re *syntax.Regexp, lead int) int {
	characters := 1
	switch re.Op {
	case syntax.OpConcat, syntax.OpCapture:
		for _, part := range re.Sub {
			lead = p.findRequired(part, lead)
		}
		return lead
	case syntax.OpLiteral:
		if text := string(re.Rune); re.Flags&syntax.FoldCase == 0 && len(text) > len(p.required) {
			p.required, p.lead = text, lead
		}
		characters = len(re.Rune)
	case syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
	default: // a repeat or a choice, or an anchor, which must see the true start of the text
		return unbounded
	}
	if lead == unbounded {
		return unbounded
	}
	return lead + characters*utf8.UTFMax
}

// candidate skips the start of text, where no match can begin. It gives false if text cannot match at all.
func (p *pattern) candidate(text string) (string, bool) {
	at := strings.Index(text, p.required)
	if at < 0 || p.lead == unbounded {
		return text, at >= 0
	}
	start := max(at-p.lead, 0)
	for start > 0 && !utf8.RuneStart(text[start]) {
		start--
	}
	return text[start:], true
}

// first gives a suffix of text, and the offsets of the first match within that suffix.
func (p *pattern) first(text string) (string, []int) {
	text, possible := p.candidate(text)
	if !possible {
		return "", nil
	}
	return text, p.FindStringSubmatchIndex(text)
}
