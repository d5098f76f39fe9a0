package funcs

import (
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/value"
)

var urlFields = []string{"scheme", "host", "path", "query"}

var urlFuncs = []*Func{{
	Name: "parseURL",
	Doc: "Gives `{scheme, host, path, query}`, decoded. The host is in lower case, with no port. In the query, a name's " +
		"first value wins, and an escape that is bad or is not UTF-8 stays as written.",
	Examples: []Example{{
		Expr: `parseURL("https://Shop.Example:8443/a%20b?q=x+y&q=z&off=50%#top")`,
		Want: `{"scheme":"https","host":"shop.example","path":"/a b","query":{"q":"x y","off":"50%"}}`,
	}},
	Params: []Param{text("text")},
	Gives:  value.Object,
	Costly: true,
	Fields: func([]*Value) []string { return urlFields },
	Impl:   parseURL,
}}

func parseURL(c *Context, args []*Value) (*Value, error) {
	c.Spend(8)
	address, _, _ := strings.Cut(c.read(args[0]), "#") // a bad escape in the fragment is no reason to fail
	u, err := url.Parse(address)
	if err != nil || !utf8.ValidString(u.Host) {
		return nil, fault.New(fault.Argument, "the text is not a URL")
	}
	path := u.Path
	if !utf8.ValidString(path) {
		path = u.EscapedPath()
	}
	query := c.Object(c.Items(strings.Count(u.RawQuery, "&") + 1))
	for pair := range strings.SplitSeq(u.RawQuery, "&") {
		name, content, _ := strings.Cut(pair, "=")
		name = c.queryText(name).Text()
		if _, seen := query.Field(name); !seen && pair != "" {
			query.Set(name, c.queryText(content))
		}
		if c.Exhausted() {
			return nil, value.ErrExhausted()
		}
	}
	parts := c.Items(len(urlFields))
	for i, part := range []*Value{c.Text(u.Scheme), c.Text(strings.ToLower(u.Hostname())), c.Text(path), query} {
		parts = append(parts, value.Item{Key: urlFields[i], Value: part})
	}
	return c.Object(parts), nil
}

// queryText decodes a part of a query. url.QueryUnescape would reject the whole text for one bad escape.
func (c *Context) queryText(s string) *Value {
	if !strings.Contains(s, "%") && !strings.Contains(s, "+") {
		return c.Text(s)
	}
	decoded := c.Scratch()
	for i := 0; i < len(s); i++ {
		b := s[i]
		if b == '+' {
			b = ' '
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
