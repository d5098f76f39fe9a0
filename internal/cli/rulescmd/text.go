package rulescmd

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/record"
)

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
