package configfile

import (
	"cmp"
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
		found, err := lookUp(string(match[2 : len(match)-1]))
		errs = append(errs, err)
		return []byte(asPasted(found.value))
	})
	return unescapeVariables(text), errors.Join(errs...)
}

func asPasted(value string) string { return strings.ReplaceAll(value, "\n", `\n`) }

// setting is what stands for one use of a variable.
type setting struct {
	name, value string
	isDefault   bool
}

func lookUp(body string) (setting, error) {
	var decoder string
	if bar := strings.LastIndexByte(body, '|'); bar >= 0 {
		body, decoder = body[:bar], body[bar+1:]
	}
	name, fallback, hasFallback := strings.Cut(body, ":")
	value, set := os.LookupEnv(name)
	if !set && !hasFallback {
		return setting{name: name, value: "__unset__" + name + "__variable__"}, nil
	}
	found := setting{name: name, value: cmp.Or(value, fallback), isDefault: value == ""}
	switch decoder {
	case "":
		return found, nil
	case "base64decode":
		decoded, err := base64.StdEncoding.DecodeString(found.value)
		if err != nil {
			return setting{}, fmt.Errorf("the variable %s is not base64: %w", name, err)
		}
		return setting{name: name, value: string(decoded)}, nil
	}
	return setting{}, fmt.Errorf("only base64decode may follow | in the variable %s", name)
}

func unescapeVariables(text []byte) []byte { return escapedVariable.ReplaceAll(text, []byte("$${$1}")) }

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
