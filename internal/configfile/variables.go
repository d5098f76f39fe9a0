package configfile

import (
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
)

// Benthos keeps its substitution private, so this file follows its grammar: ${NAME}, ${NAME:default},
// ${NAME|base64decode}, and ${{NAME}} for the text itself. A test holds the two side by side.
const variableBody = `[\w.]+(?::(?:\$\{[^}]+\}|[^}])*)?`

var (
	variable        = regexp.MustCompile(`\$\{(` + variableBody + `(?:\|[[:alnum:]]+)?)\}`)
	escapedVariable = regexp.MustCompile(`\$\{\{(` + variableBody + `)\}\}`)
	// An unset variable leaves a mark, so that it fails only a command that needs the component around it.
	unsetMark = regexp.MustCompile(`__unset__([\w.]+?)__variable__`)
)

func substitute(text []byte) ([]byte, error) {
	var errs []error
	text = variable.ReplaceAllFunc(text, func(match []byte) []byte {
		value, err := variableValue(string(match[2 : len(match)-1]))
		errs = append(errs, err)
		return []byte(strings.ReplaceAll(value, "\n", `\n`))
	})
	return escapedVariable.ReplaceAll(text, []byte("$${$1}")), errors.Join(errs...)
}

func variableValue(body string) (string, error) {
	var decoder string
	if bar := strings.LastIndexByte(body, '|'); bar >= 0 {
		body, decoder = body[:bar], body[bar+1:]
	}
	name, fallback, hasFallback := strings.Cut(body, ":")
	value, set := os.LookupEnv(name)
	if !set && !hasFallback {
		return "__unset__" + name + "__variable__", nil
	}
	if value == "" {
		value = fallback
	}
	switch decoder {
	case "":
		return value, nil
	case "base64decode":
		decoded, err := base64.StdEncoding.DecodeString(value)
		if err != nil {
			return "", fmt.Errorf("the variable %s is not base64: %w", name, err)
		}
		return string(decoded), nil
	}
	return "", fmt.Errorf("only base64decode may follow | in the variable %s", name)
}

func escapeVariables(text string) string { return variable.ReplaceAllString(text, "$${{$1}}") }

// Unset names the unset variables that stood in a text taken from a config.
func Unset(text string) []string {
	var names []string
	for _, match := range unsetMark.FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	slices.Sort(names)
	return slices.Compact(names)
}
