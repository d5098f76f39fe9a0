package rulescmd

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/sql/rulestable"
)

// writeRule writes a rule as an item of a YAML list, without the columns that have their default. It chooses the
// spelling itself, so that a new release of the YAML library does not change every line in git.
func writeRule(out *bytes.Buffer, r *rulestable.Row) {
	indent := "- "
	for _, column := range r.SetColumns() {
		text := r.Spelling(column)
		cell, isUnread := r.Unread[column]
		isLiteral := column == "priority" || column == "stop" || column == "enabled" || column == "id" && wholeNumber.MatchString(text)
		if isUnread {
			isLiteral = cell[0] != '"' && !strings.ContainsFunc(text, needsEscape) // JSON is YAML too.
		}
		if !isLiteral {
			text = yamlText(text)
		}
		fmt.Fprintf(out, "%s%s: %s\n", indent, column, text)
		indent = "  "
	}
}

var (
	wholeNumber = regexp.MustCompile(`^[1-9]\d{0,14}$`)
	// endsPlain finds what would end or alter a value that has no quotes.
	endsPlain = regexp.MustCompile(`: | #|[: ]$`)
	// yamlWords are not text to every reader of YAML.
	yamlWords = []string{"null", "true", "false", "yes", "no", "on", "off", "y", "n"}
)

// yamlText gives the most readable spelling that every reader of YAML takes for just this text.
func yamlText(text string) string {
	first, _ := utf8.DecodeRuneInString(text)
	isHidden := func(r rune) bool { return r != '\n' && r != '\t' && needsEscape(r) }
	switch {
	case strings.ContainsFunc(text, isHidden), strings.TrimSpace(text) != text, strings.Contains(text, " \n"), strings.Contains(text, "\t\n"):
		return strconv.Quote(text) // YAML has each of Go's escapes. Editors would trim the spaces at the end of a line.
	case strings.Contains(text, "\n"):
		return blockScalar(text)
	case strings.Contains(text, "\t"):
		return strconv.Quote(text)
	case unicode.IsLetter(first) && !endsPlain.MatchString(text) && !slices.Contains(yamlWords, strings.ToLower(text)):
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}

func blockScalar(text string) string {
	block := []string{"|-"}
	for line := range strings.SplitSeq(text, "\n") {
		if line != "" {
			line = "    " + line
		}
		block = append(block, line)
	}
	return strings.Join(block, "\n")
}

// needsEscape is true of what a terminal or YAML would obey, and of what a reviewer could not see.
func needsEscape(r rune) bool { return !strconv.IsPrint(r) }
