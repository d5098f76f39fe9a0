package funcs

import (
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/value"
)

var urlFields = []string{"scheme", "host", "path", "query"}

var urlFuncs = []*Func{{
	Name: "parseURL",
	Doc: "Gives `{scheme, host, path, query}`, decoded. The host is in lower case, with no port. Text that starts with a slash, or with two, " +
		"is a path, as in a request. An escape that is bad or is not UTF-8 stays as written. In the query, a name's first value wins.",
	Examples: []Example{{
		Expr: `parseURL("https://Shop.Example:8443/a%20b?q=x+y&q=z&off=50%#top")`,
		Want: `{"scheme":"https","host":"shop.example","path":"/a b","query":{"q":"x y","off":"50%"}}`,
	}, {Expr: `parseURL("//sale/50%off").path`, Want: `"//sale/50%off"`}},
	Params: []Param{text("text")},
	Gives:  value.Object,
	Costly: true,
	Fields: func([]*Value) []string { return urlFields },
	Impl:   parseURL,
}}

func parseURL(c *Context, args []*Value) (*Value, error) {
	c.Spend(8)
	address, _, _ := strings.Cut(c.read(args[0]), "#")
	address, rawQuery, _ := strings.Cut(address, "?")
	scheme, host, path, ok := splitAddress(address)
	if !ok {
		return nil, fault.New(fault.Argument, "the text is not a URL")
	}
	query := c.Object(c.Items(strings.Count(rawQuery, "&") + 1))
	for pair := range strings.SplitSeq(rawQuery, "&") {
		name, content, _ := strings.Cut(pair, "=")
		name = c.unescaped(name, ' ').Text()
		if _, seen := query.Field(name); !seen && pair != "" {
			query.Set(name, c.unescaped(content, ' '))
		}
		if c.Exhausted() {
			return nil, value.ErrExhausted()
		}
	}
	parts := c.Items(len(urlFields))
	for i, part := range []*Value{c.Text(scheme), c.Text(strings.ToLower(host)), c.unescaped(path, '+'), query} {
		parts = append(parts, value.Item{Key: urlFields[i], Value: part})
	}
	return c.Object(parts), nil
}

var hostAndPort = regexp.MustCompile(`^([\w-]+(\.[\w-]+)+|localhost|\[[\da-fA-F:.]+\]):\d+$`)

// splitAddress gives url.Parse only what comes before the path. It would reject a path for one bad escape, and take
// the start of //admin/login for a host.
func splitAddress(address string) (scheme, host, path string, ok bool) {
	start, _, _ := strings.Cut(address, "/")
	if !strings.Contains(start, ":") {
		return "", "", address, !strings.ContainsFunc(address, isASCIIControl)
	}
	if rest, hasHost := strings.CutPrefix(address[len(start):], "//"); hasHost && strings.HasSuffix(start, ":") {
		authority, _, _ := strings.Cut(rest, "/")
		start = address[:len(start)+len("//")+len(authority)]
	}
	path = address[len(start):]
	if !strings.Contains(start, "/") && hostAndPort.MatchString(start) { // as CONNECT names its target
		start = "//" + start
	}
	u, err := url.Parse(start)
	if err != nil || !utf8.ValidString(u.Host) {
		return "", "", "", false
	}
	return u.Scheme, u.Hostname(), u.Opaque + path, !strings.ContainsFunc(path, isASCIIControl)
}

func isASCIIControl(r rune) bool { return r < ' ' || r == 0x7f }

// unescaped decodes a path or a part of a query. Package url would reject the whole text for one bad escape.
func (c *Context) unescaped(s string, plus byte) *Value {
	if !strings.Contains(s, "%") && !strings.Contains(s, "+") {
		return c.Text(s)
	}
	decoded := c.Scratch()
	for i := 0; i < len(s); i++ {
		b := s[i]
		if b == '+' {
			b = plus
		} else if b == '%' && i+2 < len(s) {
			if n, err := strconv.ParseUint(s[i+1:i+3], 16, 8); err == nil {
				b, i = byte(n), i+2
			}
		}
		decoded = append(decoded, b)
	}
	if !utf8.Valid(decoded) {
		return c.Text(s)
	}
	return c.Built(decoded)
}
