package job

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"
)

// Benthos puts a variable's value into the text before YAML reads it, so a \t in a password becomes a tab, and a " ends it.
// This file parses the text with a placeholder for each value and again with the values, and demands the same tree.

const quotingRemedy = "Write the field as a block, `field: |-` with the variable on the next line, which takes quotes, backslashes and # " +
	"as they are. A value with a line break or a leading space needs double quotes instead, and may then hold no backslash or double quote"

var (
	plainWord        = regexp.MustCompile(`^(\w[\w.-]*)?$`) // reads the same in every place, unless it is null
	valuePlaceholder = regexp.MustCompile(`__value__(\d+)__variable__`)
)

// variableUse is one use of a variable whose value YAML may change.
type variableUse struct {
	name, value string
	offset      int
}

// checkEnvQuoting refuses a text in which YAML would not read the value of a variable as it is.
func checkEnvQuoting(file string, text []byte) error {
	template, uses := withPlaceholders(text)
	if len(uses) == 0 {
		return nil
	}
	want, err := parseWith(template, nil)
	if err != nil {
		if _, substitutedErr := parseWith(template, uses); substitutedErr != nil {
			return QuotingError(explainSyntax(file, template, err).Error()) // the error of the text with the values may quote a value
		}
		return QuotingError(fmt.Sprintf("%s: a variable may stand for a value, but not for the YAML around it: %v", file, err))
	}
	breaks := func(last int) bool {
		got, err := parseWith(template, uses[:last+1])
		return err != nil || !sameTree(want, got, uses[:last+1])
	}
	if !breaks(len(uses) - 1) {
		return nil
	}
	first := uses[sort.Search(len(uses)-1, breaks)]
	return QuotingError(fmt.Sprintf("%s:%d: YAML would change the value of the variable %s here. %s",
		file, bytes.Count(text[:first.offset], []byte("\n"))+1, first.name, quotingRemedy))
}

// ReadsAlikeAnywhere says whether YAML takes a variable's value as it is, quoted or not.
func ReadsAlikeAnywhere(name string) bool {
	return checkEnvQuoting("", fmt.Appendf(nil, "- ${%[1]s}\n- '${%[1]s}'\n- \"${%[1]s}\"\n- {a: ${%[1]s} }", name)) == nil
}

// withPlaceholders substitutes the variables, but leaves a numbered placeholder for each value that is in doubt. A default is not:
// its author wrote it as YAML.
func withPlaceholders(text []byte) (template []byte, uses []variableUse) {
	end := 0
	for _, match := range variable.FindAllIndex(text, -1) {
		found, _ := lookUp(string(text[match[0]+2 : match[1]-1])) // substitute reports the error
		template, end = append(template, text[end:match[0]]...), match[1]
		if found.isDefault || plainWord.MatchString(found.value) && !strings.EqualFold(found.value, "null") {
			template = append(template, asSubstituted(found.value)...)
			continue
		}
		template = fmt.Appendf(template, "__value__%d__variable__", len(uses))
		uses = append(uses, variableUse{found.name, found.value, match[0]})
	}
	return append(template, text[end:]...), uses
}

// fill puts values in place of the placeholders of the first uses, and leaves the others.
func fill(text string, uses []variableUse, encode func(string) string) string {
	return valuePlaceholder.ReplaceAllStringFunc(text, func(placeholder string) string {
		if i, err := strconv.Atoi(valuePlaceholder.FindStringSubmatch(placeholder)[1]); err == nil && i < len(uses) {
			return encode(uses[i].value)
		}
		return placeholder
	})
}

func parseWith(template []byte, uses []variableUse) (*yaml.Node, error) {
	var document yaml.Node
	return &document, yaml.Unmarshal(unescapeVariables([]byte(fill(string(template), uses, asSubstituted))), &document)
}

// sameTree says whether got is want with the values in it. Unquoted, a variable may also give a whole list or map,
// as in `topics: ${TOPICS}`, or several entries, as in `[ ${BROKERS} ]`: a text field refuses those by itself.
func sameTree(want, got *yaml.Node, uses []variableUse) bool {
	filled := func(node *yaml.Node) string {
		return fill(node.Value, uses, func(value string) string { return value })
	}
	if want.Kind == yaml.ScalarNode {
		value := filled(want)
		if got.Kind != yaml.ScalarNode {
			return got.Style == yaml.FlowStyle && got.LineComment == want.LineComment && strings.ContainsAny(value[:min(1, len(value))], "[{")
		}
		return got.Value == value && isNull(got) == isNull(want)
	}
	var content []*yaml.Node
	for _, inner := range want.Content {
		if want.Kind != yaml.SequenceNode || want.Style != yaml.FlowStyle || inner.Style != 0 || !strings.Contains(filled(inner), ",") {
			content = append(content, inner)
			continue
		}
		for entry := range strings.SplitSeq(filled(inner), ",") {
			content = append(content, keyNode(strings.TrimSpace(entry)))
		}
	}
	return want.Kind == got.Kind && slices.EqualFunc(content, got.Content, func(want, got *yaml.Node) bool { return sameTree(want, got, uses) })
}
