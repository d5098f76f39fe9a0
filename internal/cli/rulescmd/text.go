package rulescmd

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/record"
)

// printable spells out what a terminal would obey or garble. Records and rules are other people's text.
func printable(text string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if unicode.IsControl(r) || r == utf8.RuneError && size == 1 {
			out.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		} else {
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}

func printableLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = printable(line)
	}
	return strings.Join(lines, "\n")
}

// clip keeps a value to a line or two.
func clip(text string) string {
	const limit = 160
	if utf8.RuneCountInString(text) <= limit {
		return text
	}
	return fmt.Sprintf("%.*s... (%d bytes)", limit, text, len(text))
}

func showKey(key []byte) string {
	if key == nil {
		return "no key"
	}
	return "key " + clip(quoteKey(key))
}

func quoteKey(key []byte) string {
	if key == nil {
		return ""
	}
	return strconv.Quote(string(key))
}

func showTarget(topic string) string { return cmp.Or(topic, "the output's topic") }

func showValue(value []byte) string {
	switch {
	case value == nil:
		return "(tombstone)"
	case len(value) == 0:
		return "(empty)"
	}
	return string(value)
}

func showHeaders(headers []record.Header) string {
	parts := make([]string, len(headers))
	for i, header := range headers {
		parts[i] = header.Key + "=null"
		if header.Value != nil {
			parts[i] = header.Key + "=" + strconv.Quote(string(header.Value))
		}
	}
	return strings.Join(parts, " ")
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
