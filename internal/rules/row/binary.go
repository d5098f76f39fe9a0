package row

import (
	"encoding/base64"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/rules/value"
)

var (
	// A short name such as QUIZ decodes to capitals by chance, so a short text must be in lower case.
	decodedName = regexp.MustCompile(`^([a-z\d_.*-]+|[\w.*-]{4,})$|\{\{.*\}\}`)
	nameColumns = map[string]bool{"id": true, "source_topic": true, "target_topic": true}
)

// isBase64 says whether a cell is the Base64 of a text, as a poll gives a binary column. A snapshot does not hold the
// types of its columns, and the Base64 of a topic's name is often a legal name too.
func isBase64(column string, v *value.Value) bool {
	if !v.Is(value.Text) || !strings.ContainsAny(v.Text(), "ABCDEFGHIJKLMNOPQRSTUVWXYZ=") {
		return false
	}
	data, err := base64.StdEncoding.Strict().DecodeString(v.Text())
	text := strings.TrimRight(string(data), "\x00") // BINARY(n) pads
	switch {
	case err != nil, text == "", !utf8.ValidString(text):
		return false
	case column == "id" && len(data) == 3: // too many short random ids would pass for it
		return false
	case nameColumns[column]:
		return decodedName.MatchString(strings.TrimSpace(text))
	}
	return !strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) })
}

func castHint(column string) string {
	return "cast it to text in the query: CAST(" + column + " AS CHAR) AS " + column + " in MySQL"
}
