// Package redact hides the credentials in URLs and DSNs, in text that others have made. Stock components quote their
// address in errors, and Benthos does not take an address for a secret.
package redact

import (
	"io"
	"regexp"
	"slices"
	"strings"
)

const mask = "xxxxx"

// form is one way in which a credential is written. Its pattern's two groups are what stands before and after that.
type form struct {
	signs   []string // A text with none of these, in lower case, is spared the pattern.
	pattern *regexp.Regexp
}

var forms = []form{
	// The error of a URL that does not parse quotes it up to any #, spaces and all, and then the piece that it took for a port.
	{[]string{"parse "}, regexp.MustCompile(`(parse \\?"\w+://[^/:@]*:)(?:.*(@)|[^"\\]*)`)},
	{[]string{"invalid port"}, regexp.MustCompile(`(invalid port \\?":).*?(\\?" after host)`)},
	// A password may hold any of @ / ? #, but digits before one of the last three are a port.
	{[]string{"://"}, regexp.MustCompile(`(://[^\s/:"\[]*:)(?:(?:\d+[^\d\s"/?#]|[^\d\s"])[^\s"]*|\d+)(@)`)},
	{[]string{"://"}, regexp.MustCompile(`((?:http|ws)s?://)[^\s/:"?#]+(:?@)`)}, // a token in place of the user
	{[]string{"@tcp(", "@unix("}, regexp.MustCompile(`([\w.-]+:)[^\s"]+(@(?:tcp|unix)\()`)},
	{
		[]string{"password=", "passwd=", "pwd=", "secret=", "token=", "key=", "sig=", "signature="},
		regexp.MustCompile(`(?i)((?:password|passwd|pwd|secret|token|(?:api|access)[_-]?key|signature|[?&]key|[?&]sig)=)[^&\s"\\]+()`),
	},
	{[]string{"bearer ", "basic "}, regexp.MustCompile(`^((?:Bearer|Basic) )\S+()$`)}, // the whole value of a header
}

// Text gives a text with its credentials masked.
func Text(text string) string {
	lower := strings.ToLower(text)
	for _, f := range forms {
		if !slices.ContainsFunc(f.signs, func(sign string) bool { return strings.Contains(lower, sign) }) {
			continue
		}
		text = f.pattern.ReplaceAllStringFunc(text, func(match string) string {
			if strings.HasSuffix(strings.TrimSuffix(match, "tcp("), "user:password@") { // Sluice's own hints show the form so.
				return match
			}
			return f.pattern.ReplaceAllString(match, "${1}"+mask+"${2}")
		})
	}
	return text
}

// Writer masks the credentials in each write to w, which must hold whole lines.
func Writer(w io.Writer) io.Writer { return writer{w} }

type writer struct{ io.Writer }

func (w writer) Write(lines []byte) (int, error) {
	if _, err := io.WriteString(w.Writer, Text(string(lines))); err != nil {
		return 0, err
	}
	return len(lines), nil
}
