package job

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"gopkg.in/yaml.v3"
)

// Benthos keeps its substitution private, so this file follows its grammar: ${NAME}, ${NAME:default},
// ${NAME|base64decode}, and ${{NAME}} for the text itself. A test holds the two side by side.
const variableBody = `[\w.]+(?::(?:\$\{[^}]+\}|[^}])*)?`

var (
	variable        = regexp.MustCompile(`\$\{(` + variableBody + `(?:\|[[:alnum:]]+)?)\}`)
	escapedVariable = regexp.MustCompile(`\$\{\{(` + variableBody + `)\}\}`)
	// An unset variable leaves a placeholder, so that it fails only a command that needs the component around it.
	unsetPlaceholder = regexp.MustCompile(`__unset__([\w.]+?)__variable__`)
)

func substitute(text []byte) ([]byte, error) {
	var errs []error
	text = variable.ReplaceAllFunc(text, func(match []byte) []byte {
		found, err := lookUp(string(match[2 : len(match)-1]))
		errs = append(errs, err)
		return []byte(asSubstituted(found.value))
	})
	return unescapeVariables(text), errors.Join(errs...)
}

// asSubstituted gives a value as Benthos puts it into the text.
func asSubstituted(value string) string { return strings.ReplaceAll(value, "\n", `\n`) }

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

// HasUnset says whether an unset variable stood in a text that was taken from a config.
func HasUnset(text string) bool { return unsetPlaceholder.MatchString(text) }

// unsetIn names the unset variables that stood in a node, at any depth.
func unsetIn(node *yaml.Node) (names []string) {
	if node == nil {
		return nil
	}
	for _, match := range unsetPlaceholder.FindAllStringSubmatch(node.Value, -1) {
		names = append(names, match[1])
	}
	for _, inner := range node.Content {
		names = append(names, unsetIn(inner)...)
	}
	return names
}

// withoutUnset gives a copy of a mapping without the values, at any depth, in which an unset variable stood.
func withoutUnset(mapping *yaml.Node) *yaml.Node {
	if mapping == nil || mapping.Kind != yaml.MappingNode {
		return mapping
	}
	copied := &yaml.Node{Kind: yaml.MappingNode}
	for name, value := range entries(mapping) {
		if value = withoutUnset(value); len(unsetIn(value)) == 0 {
			copied.Content = append(copied.Content, keyNode(name), value)
		}
	}
	return copied
}
