package rules

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/program"
)

func errTopicCharacter(r rune) *Error {
	err := fault.New(fault.Rule, "a topic's name cannot hold %q", r)
	if strings.ContainsRune("\"'`", r) {
		err.Hint = "write the name with no quotes"
	}
	return err
}

func errTopicLength() *Error {
	return fault.New(fault.Topic, "a topic's name has at most %d characters", record.MaxTopicLength)
}

func errNullAsText() *Error {
	return fault.New(fault.Rule, "this is the text NULL, which would name a topic").Hinted("to unset the column, leave it blank")
}

// topicPart is fixed text, and then an expression unless it is the last part.
type topicPart struct {
	text string
	expr *program.Expr
}

var bareExpression = regexp.MustCompile(`(^|[-._])(this|item|vars)\.`)

// compileTargetTopic splits a template at each {{ }}, and compiles the expressions. It gives no parts for a fixed name.
func compileTargetTopic(compiler *program.Compiler, template string, column program.Column) (parts []topicPart, err *Error) {
	const computedPart = "a computed part is written {{ this.type }}"
	if strings.EqualFold(template, "null") {
		return nil, errNullAsText()
	}
	offset := func(rest string) int { return utf8.RuneCountInString(template[:len(template)-len(rest)]) }
	for rest := template; ; {
		text, inside, found := strings.Cut(rest, "{{")
		if i := strings.IndexFunc(text, func(r rune) bool { return !record.IsTopicCharacter(r) }); i >= 0 {
			r, _ := utf8.DecodeRuneInString(text[i:])
			if err = errTopicCharacter(r).At(offset(rest) + i); err.Hint == "" {
				err.Hint = computedPart
			}
			return nil, err
		}
		// Catch an expression without its braces. item.x and vars.x count only at the start: dim.item.price is a likely topic.
		if m := bareExpression.FindStringSubmatchIndex(text); m != nil && (text[m[4]:m[5]] == "this" || m[4] == 0 && startsWithVariable(text, column)) {
			return nil, fault.New(fault.Rule, "this would be the topic's name, letter for letter").Hinted(computedPart).At(offset(rest) + m[4])
		}
		if !found {
			switch {
			case template == "":
				return nil, nil
			case parts == nil:
				return nil, checkTopicName(text)
			}
			return append(parts, topicPart{text: text}), nil
		}
		end := closingBraces(inside)
		if end < 0 {
			return nil, fault.New(fault.Rule, "{{ is not closed").At(offset(inside) - 2)
		}
		column.Offset, column.Accepts = offset(inside), topicPartKinds
		expr, err := compiler.Compile(inside[:end], column)
		if err != nil {
			return nil, err
		}
		if expr.IsConstant() {
			return nil, fault.New(fault.Rule, "this part reads nothing of the record").Hinted(computedPart).At(column.Offset)
		}
		parts, rest = append(parts, topicPart{text, expr}), inside[end+2:]
	}
}

// startsWithVariable says whether text starts with item or vars, in a rule that has that variable.
func startsWithVariable(text string, column program.Column) bool {
	return column.Item && strings.HasPrefix(text, "item.") || column.Vars != nil && strings.HasPrefix(text, "vars.")
}

// closingBraces gives the offset of the first }} that is outside quotes and object literals, or -1.
func closingBraces(text string) int {
	depth, quote := 0, byte(0)
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote != 0 && quote != '`' && c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '\'' || c == '`':
			quote = c
		case depth == 0 && strings.HasPrefix(text[i:], "}}"):
			return i
		case c == '{':
			depth++
		case c == '}':
			depth--
		}
	}
	return -1
}

// checkTopicName never quotes the name, which may come from a record.
func checkTopicName(name string) *Error {
	switch {
	case record.LegalTopic(name):
		return nil
	case len(name) > record.MaxTopicLength:
		return errTopicLength()
	case strings.Trim(name, ".") == "":
		return fault.New(fault.Topic, "the topic's name is empty")
	}
	return fault.New(fault.Topic, "the topic's name is illegal: it has a character other than letters, digits, '.', '_' and '-'")
}

// targetTopic computes a topic's name. Names are cached, so that a repeated one needs no check and no allocation.
func (r *Runner) targetTopic(parts []topicPart) (string, error) {
	const mostNames = 4096
	name := r.scratch[:0]
	for i := range parts {
		part := &parts[i]
		name = append(name, part.text...)
		if part.expr == nil {
			break
		}
		v, err := r.machine.Eval(part.expr)
		switch {
		case err != nil:
			return "", err
		case v == nil:
			return "", program.Blame(fault.New(fault.Topic, "a part of the topic's name is nil"), part.expr, v)
		case !v.Is(topicPartKinds):
			return "", program.Blame(program.ErrResult(topicPartKinds, v.Kind()), part.expr, v)
		case len(v.Text()) > record.MaxTopicLength:
			return "", program.Blame(errTopicLength(), part.expr, v)
		}
		name = append(name, v.Text()...)
	}
	r.scratch = name
	if known, ok := r.topicNames[string(name)]; ok {
		return known, nil
	}
	topic := string(name)
	if err := checkTopicName(topic); err != nil {
		return "", err
	}
	if len(r.topicNames) == mostNames {
		clear(r.topicNames)
	}
	r.topicNames[topic] = topic
	return topic, nil
}
