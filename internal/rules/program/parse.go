package program

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/parser/lexer"

	"github.com/sluice/sluice/internal/rules/fault"
)

func parse(code string) (ast.Node, *fault.Error) {
	switch {
	case len(code) > MaxCodeSize:
		return nil, fault.New(fault.Rule, "the expression is longer than %d KiB", MaxCodeSize>>10).Hinted("long lists belong in a table, for lookup")
	case !utf8.ValidString(code):
		return nil, fault.New(fault.Rule, "the expression is not UTF-8")
	}
	tree, err := parser.Parse(withoutHugeNumbers(code))
	if bad, ok := errors.AsType[*file.Error](err); ok {
		return nil, errSyntax(code, bad)
	} else if err != nil {
		return nil, fault.From(err)
	}
	if at := floorDivision(code); at >= 0 {
		return nil, fault.New(fault.Rule, "// starts a comment").Hinted("to divide and round down, write floor(a / b); for a comment, /* ... */").At(at)
	}
	return tree.Node, nil
}

var manyDigits = regexp.MustCompile(`[\d_]{19}`)

// withoutHugeNumbers replaces integers that do not fit 64 bits with zeros, because expr would refuse them. No digit
// is lost: the checker reads every number from the original code, since expr rounds them.
func withoutHugeNumbers(code string) string {
	if !manyDigits.MatchString(code) {
		return code
	}
	tokens, _ := lexer.Lex(file.NewSource(code))
	text := []rune(code)
	for i, token := range tokens {
		isKey := i > 0 && i+1 < len(tokens) && tokens[i+1].Value == ":" && (tokens[i-1].Value == "{" || tokens[i-1].Value == ",")
		digits := strings.ReplaceAll(token.Value, "_", "")
		if _, err := strconv.ParseInt(digits, 10, 64); token.Kind == lexer.Number && errors.Is(err, strconv.ErrRange) && !isKey {
			copy(text[token.From:token.To], []rune(strings.Repeat("0", token.To-token.From)))
		}
	}
	return string(text)
}

var (
	quoted       = regexp.MustCompile(`"(\\.|[^"\\])*"|'(\\.|[^'\\])*'|` + "`[^`]*`" + `|(?s:/\*.*?\*/)|//.*`)
	afterOperand = regexp.MustCompile(`[\w)\]][ \t]*$`)
	divisor      = regexp.MustCompile(`^//[ \t]*([\d._]+[ \t]*($|[-+*/%=<>!&|,;)}\]])|\(|(this|item|vars)\.[\w.]+[ \t]*($|[-+*/%=<>!&|,;)}\]]))`)
)

// floorDivision finds Python's a // b, in which expr would take // b for a comment. It gives -1 if there is none.
func floorDivision(code string) int {
	if !strings.Contains(code, "//") {
		return -1
	}
	for _, span := range quoted.FindAllStringIndex(code, -1) {
		if divisor.MatchString(code[span[0]:span[1]]) && afterOperand.MatchString(code[max(span[0]-80, 0):span[0]]) {
			return utf8.RuneCountInString(code[:span[0]])
		}
	}
	return -1
}

var tokenKind = regexp.MustCompile(`token \w+\((".*")\)`)

func errSyntax(code string, bad *file.Error) *fault.Error {
	text := []rune(code)
	at := min(max(bad.From, 0), len(text))
	cause := tokenKind.ReplaceAllString(bad.Message, "$1")
	switch {
	case strings.Contains(cause, "maximum allowed"):
		return fault.New(fault.Rule, "the expression has more than %d parts", MaxNodes).Hinted("long lists belong in a table, for lookup")
	case strings.Contains(cause, "token EOF"):
		cause, at = "the expression ends too soon", len(text)
	case strings.Contains(cause, "strconv."):
		cause = "bad number"
	case strings.HasPrefix(cause, "a map key must be"):
		cause = "expected a key"
	}
	err := fault.New(fault.Rule, "%s", cause).At(at)
	err.Hint = syntaxHint(cause, string(text[:at]), string(text[at:]))
	return err
}
