package job

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"gopkg.in/yaml.v3"
)

// QuotingError says that YAML does not read a text as its author meant it, and how to write it.
type QuotingError string

func (e QuotingError) Error() string { return string(e) }

const startsWithBraces = "starts with {{, which YAML takes for a map"

func unquoted(file string, line int, name, cause string) error {
	return QuotingError(fmt.Sprintf("%s:%d: %s %s: put the value in quotes", file, line, name, cause))
}

var (
	lineBreak = regexp.MustCompile(`\r\n|[\r\n\x{85}\x{2028}\x{2029}]`) // as YAML counts lines
	// localTag is a ! at the start of a value or after its anchor. YAML's own tags begin with two.
	localTag = regexp.MustCompile(`^(&\S+\s+)?!([^!]|$)`)
	// bareTemplate is a field whose value starts with {{.
	bareTemplate = regexp.MustCompile(`(?m)^[ \t-]*(\w+):[ \t]+\{\{`)
	// closedText is a string of the rule language.
	closedText = regexp.MustCompile(`"(\\.|[^"\\])*"|'(\\.|[^'\\])*'|` + "`[^`]*`")

	expressionColumns = []string{"explode", "vars", "filter", "transform", "target_topic", "target_key", "target_headers"}
)

// DecodeYAML parses YAML, and refuses a second document, or an unquoted value that loses a part to the parser. Only the
// text shows that: the parser leaves no trace of the ! in `filter: ! matched`. Errors quote no value, since it may be a secret.
func DecodeYAML(file string, text []byte) (*yaml.Node, error) {
	var document yaml.Node
	var second int
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text) // columns count from after a byte order mark
	if err == nil {
		second, err = decodeFirst(text, &document)
	}
	if err != nil {
		return nil, explainSyntax(file, text, err)
	}
	if second > 0 {
		return nil, QuotingError(fmt.Sprintf("%s:%d: a second YAML document starts here, and would not be read: take the --- out, or split the file", file, second))
	}
	written := yamlText{file: file, lines: lineBreak.Split(string(text), -1)}
	written.check("the value", &document)
	return &document, errors.Join(written.errs...)
}

// decodeFirst decodes the first document, and gives the line of the next one that is not empty, or 0.
func decodeFirst(text []byte, document *yaml.Node) (secondLine int, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for err = decoder.Decode(document); err == nil; {
		var next yaml.Node
		err = decoder.Decode(&next)
		if err == nil && next.Content[0].ShortTag() != "!!null" {
			return next.Line, nil
		}
	}
	if errors.Is(err, io.EOF) {
		return 0, nil
	}
	return 0, err
}

// explainSyntax adds the likely cause to an error of the parser.
func explainSyntax(file string, text []byte, err error) error {
	err = fmt.Errorf("%s: %w", file, err)
	if at := bareTemplate.FindSubmatchIndex(text); at != nil {
		return errors.Join(err, unquoted(file, len(lineBreak.FindAll(text[:at[0]], -1))+1, string(text[at[2]:at[3]]), startsWithBraces))
	}
	return err
}

// yamlText is a text whose nodes are checked in their order, so that a long line is decoded once.
type yamlText struct {
	file  string
	lines []string
	errs  []error

	line  int
	runes []rune // of that line
}

// start gives the first characters of a node as they were written.
func (s *yamlText) start(node *yaml.Node) string {
	const enough = 100
	if node.Line < 1 || node.Line > len(s.lines) {
		return ""
	}
	if node.Line != s.line {
		s.line, s.runes = node.Line, []rune(s.lines[node.Line-1])
	}
	rest := s.runes[min(node.Column-1, len(s.runes)):]
	return string(rest[:min(enough, len(rest))])
}

func (s *yamlText) check(name string, node *yaml.Node) {
	refuse := func(cause string) {
		s.errs = append(s.errs, unquoted(s.file, node.Line, name, cause))
	}
	switch {
	case node.Kind == yaml.MappingNode && len(node.Content) > 0 && node.Content[0].Kind == yaml.MappingNode:
		refuse(startsWithBraces)
	case node.Kind != yaml.ScalarNode:
	case localTag.MatchString(s.start(node)):
		refuse("starts with !, which YAML takes for a tag and leaves out")
	case node.Style == 0 && node.LineComment != "" && slices.Contains(expressionColumns, strings.ToLower(name)) && isCutShort(node.Value):
		refuse("is cut short at a # after a space, which YAML takes for a comment")
	}
	for i, inner := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 1 {
			s.check(node.Content[i-1].Value, inner)
		} else {
			s.check(name, inner)
		}
	}
}

// isCutShort tells a # that was part of an expression from a comment after one: the language has it only inside
// strings and brackets.
func isCutShort(expression string) bool {
	code := closedText.ReplaceAllString(expression, "")
	return strings.ContainsAny(code, "\"'`") || strings.Count(code, "(") > strings.Count(code, ")")
}
