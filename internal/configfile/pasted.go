package configfile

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

// Benthos pastes a variable into the text before YAML reads it, so a \t in a password becomes a tab, and a " ends it.
// This file parses the text with a mark for each value and again with the values, and demands the same tree.

const pasteRemedy = "Write the field as a block, `field: |-` with the variable on the next line, which takes quotes, backslashes and # " +
	"as they are. A value with a line break or a leading space needs double quotes instead, and may then hold no backslash or double quote"

var (
	plainWord = regexp.MustCompile(`^(\w[\w.-]*)?$`) // reads the same in every place, unless it is null
	pasteMark = regexp.MustCompile(`__pasted__(\d+)__variable__`)
)

// paste is one use of a variable whose value YAML may change.
type paste struct {
	name, value string
	offset      int
}

// checkPastes refuses a text in which YAML would not read the value of a variable as it is.
func checkPastes(file string, text []byte) error {
	marked, pastes := markPastes(text)
	if len(pastes) == 0 {
		return nil
	}
	want, err := parseWith(marked, nil)
	if err != nil {
		if _, pastedErr := parseWith(marked, pastes); pastedErr != nil {
			return misreadError(explainSyntax(file, marked, err).Error()) // the error of the pasted text may quote a value
		}
		return misreadError(fmt.Sprintf("%s: a variable may stand for a value, but not for the YAML around it: %v", file, err))
	}
	breaks := func(last int) bool {
		got, err := parseWith(marked, pastes[:last+1])
		return err != nil || !sameTree(want, got, pastes[:last+1])
	}
	if !breaks(len(pastes) - 1) {
		return nil
	}
	first := pastes[sort.Search(len(pastes)-1, breaks)]
	return misreadError(fmt.Sprintf("%s:%d: YAML would change the value of the variable %s here. %s",
		file, bytes.Count(text[:first.offset], []byte("\n"))+1, first.name, pasteRemedy))
}

// ReadsAlikeAnywhere says whether YAML takes a variable's value as it is, quoted or not.
func ReadsAlikeAnywhere(name string) bool {
	return checkPastes("", fmt.Appendf(nil, "- ${%[1]s}\n- '${%[1]s}'\n- \"${%[1]s}\"\n- {a: ${%[1]s} }", name)) == nil
}

// markPastes substitutes the variables, but leaves a numbered mark for each value that is in doubt. A default is not:
// its author wrote it as YAML.
func markPastes(text []byte) (marked []byte, pastes []paste) {
	end := 0
	for _, match := range variable.FindAllIndex(text, -1) {
		found, _ := lookUp(string(text[match[0]+2 : match[1]-1])) // substitute reports the error
		marked, end = append(marked, text[end:match[0]]...), match[1]
		if found.isDefault || plainWord.MatchString(found.value) && !strings.EqualFold(found.value, "null") {
			marked = append(marked, asPasted(found.value)...)
			continue
		}
		marked = fmt.Appendf(marked, "__pasted__%d__variable__", len(pastes))
		pastes = append(pastes, paste{found.name, found.value, match[0]})
	}
	return append(marked, text[end:]...), pastes
}

// fill puts values in place of the marks of the first pastes, and leaves the others.
func fill(text string, pastes []paste, encode func(string) string) string {
	return pasteMark.ReplaceAllStringFunc(text, func(mark string) string {
		if i, err := strconv.Atoi(pasteMark.FindStringSubmatch(mark)[1]); err == nil && i < len(pastes) {
			return encode(pastes[i].value)
		}
		return mark
	})
}

func parseWith(marked []byte, pastes []paste) (*yaml.Node, error) {
	var document yaml.Node
	return &document, yaml.Unmarshal(unescapeVariables([]byte(fill(string(marked), pastes, asPasted))), &document)
}

// sameTree says whether got is want with the values in it. Unquoted, a variable may also give a whole list or map,
// as in `topics: ${TOPICS}`, or several entries, as in `[ ${BROKERS} ]`: a text field refuses those by itself.
func sameTree(want, got *yaml.Node, pastes []paste) bool {
	filled := func(node *yaml.Node) string {
		return fill(node.Value, pastes, func(value string) string { return value })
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
	return want.Kind == got.Kind && slices.EqualFunc(content, got.Content, func(want, got *yaml.Node) bool { return sameTree(want, got, pastes) })
}
