package rules_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/rules"
)

// outcome gives an expression's value as JSON, or "!" and the kind of its failure.
func outcome(expr, this string) string {
	got, err := evaluate(expr, this)
	if err != nil {
		return "!" + string(err.Kind)
	}
	return got
}

func checkOutcomes(t *testing.T, cases [][3]string) {
	t.Helper()
	for _, c := range cases {
		assert.Equal(t, c[2], outcome(c[0], c[1]), "%s on %q", c[0], c[1])
	}
}

func TestAPatternThatLostItsBackslashesIsRefused(t *testing.T) {
	refusal := func(pattern string) error {
		_, err := rules.Compile(snapshot(row{"transform": "regexReplace(raw, `" + pattern + "`, \"*\")"}), env)
		return err
	}
	for _, meant := range []string{
		`\d{11}`, `1[3-9]\d{9}`, `(\d{3})\d{4}(\d{4})`, `^\d+$`, `\s+`, `\S+@\S+`, `\w+@\w+\.com`, `[\w.]+@example`, `[\d]{11}`, `[^\s]+`, `[\s\S]*`,
		`[0-9]{17}[\dXx]`, `\d\d\d-\d\d`, `\d\d:\d\d`, `\d`, `(\d)`, `\D`, `ORD\d{6}`, `user\d+`, `Bearer\s+(.*)`, `password\s*=.*`, `token=\S*`,
		`[0-9]{3}[-\s]?[0-9]{4}`, `[0-9]{3}\s?[0-9]{4}`, `[a-z\d]+`, `\p{Han}+`, `[\x{4e00}-\x{9fa5}]`, `^\+86`, `(?i)\w{2,}`,
	} {
		require.NoError(t, refusal(meant), meant)
		assert.ErrorContains(t, refusal(strings.ReplaceAll(meant, `\`, "")), "lost a backslash", meant)
	}
	assert.ErrorContains(t, refusal(`\d{3}-d{4}`), "lost a backslash")
	for _, plain := range []string{
		`https?://`, `^w{3}\.`, `^www[.]`, `[0-9]+[smhd]`, `[0-9]+d`, `[0-9]+s?$`, `^(c|u|d)$`, `^[cud]$`, `^d$`, `[a-d]+`, `[s-z]+`, `[Ss]ecret`, `[NSEW]+`, `pas+word`,
		`items*`, `(?s).+`, `(?P<d>.)`, `yyyy-mm-dd`, `(?:d){11}`, `\Qd+\E`, `[[:word:]]+`, `[^+*]`, `\\\d+`, `/d/`, `\pS+`, `x{1000}`, `[0-9]+ days?`,
	} {
		assert.NoError(t, refusal(plain), plain)
	}
	assert.Equal(t, "!argument", outcome(`regexReplace("13800000000", this.pattern, "*")`, `{"pattern":"d{11}"}`), "a table can lose them too")
}

func TestValuesThatMayMeanTheSameAreNotJustUnequal(t *testing.T) {
	checkOutcomes(t, [][3]string{
		{`this.a != true`, `{"a":"true"}`, `!type`},
		{`this.a == true`, `{"a":1}`, `!type`},
		{`this.a == 0`, `{"a":false}`, `!type`},
		{`this.a != "true"`, `{"a":true}`, `!type`},
		{`this.a not in [true]`, `{"a":"Y"}`, `!type`},
		{`true in this.a`, `{"a":[1]}`, `!type`},
		{`this.a in 0..1`, `{"a":true}`, `!type`},
		{`this == {a: true}`, `{"a":1}`, `!type`},
		{`this.a != "admin"`, `{"a":["user","admin"]}`, `!type`},
		{`this.a not in ["admin"]`, `{"a":["admin"]}`, `!type`},
		{`this.a != true`, `{"a":{"boolean":true}}`, `!type`},
		{`map(this, # in [true, "true", 1])`, `[true,"true",1,false,"no",0,null]`, `[true,true,true,false,false,false,false]`},
		{`map(this, # == "ping")`, `[null,[],["pong",1],{"a":"ping","b":1}]`, `[false,false,false,false]`},
		{`[this.a != true, this.b == false]`, `{"b":false}`, `[true,true]`},
	})
}

func TestBytesThatAreNotTextAreNotSearchedAsText(t *testing.T) {
	const gbk, utf16 = "\xbb\xfa\xc3\xdc", "\xff\xfes\x00s\x00n\x00"
	checkOutcomes(t, [][3]string{
		{`raw contains "机密"`, gbk, `!type`},
		{`raw startsWith "机"`, gbk, `!type`},
		{`raw not endsWith "密"`, gbk, `!type`},
		{`raw contains "ssn"`, utf16, `!type`},
		{`raw != "机密"`, gbk, `!type`},
		{`raw not in ["a", "机密"]`, gbk, `!type`},
		{`raw == first([offset])`, gbk, `!type`},
		{`lookup("cities", raw)`, gbk, `!type`},
		{`[raw == "ping", raw != "", raw == nil, raw == fromBase64("u/rD3A=="), raw startsWith fromBase64("u/o=")]`, gbk, `[false,true,false,true,true]`},
		{`raw startsWith fromBase64("u/o=")`, "text", `false`},
	})
}

func TestAPathThatCannotBeFollowedFails(t *testing.T) {
	checkOutcomes(t, [][3]string{
		{`omit(this, "user.ssn")`, `{"user":"{\"ssn\":1}"}`, `!type`},
		{`omit(this, "user.ssn")`, `{"user":" [{\"\\u0073sn\":1}]"}`, `!type`},
		{`omit(this, "user.ssn")`, `{"user":["{\"ssn\":1}"]}`, `!type`},
		{`omit(this, "user.ssn")`, `{"user":"eyJzc24iOjF9"}`, `!type`},
		{`omit(this, "user.ssn")`, `{"user":"name=a&ssn=1"}`, `!type`},
		{`omit(this, "cards.0.cvc")`, `{"cards":[{"cvc":1}]}`, `!argument`},
		{`omit(this.user, this.hide)`, `{"user":{"ssn":1,"pin":2},"hide":"ssn,pin"}`, `!argument`},
		{`omit(this, split("ssn, pin", ","))`, `{"ssn":1,"pin":2}`, `!argument`},
		{`omit(this.user, this.hide)`, `{"user":{"cards":[{"cvc":1}]},"hide":"cards[*].cvc"}`, `!argument`},
		{`map(this, omit(#, "user.ssn"))`, `[{"user":"bob"},{"user":""},{"user":7},{"user":null}]`, `[{"user":"bob"},{"user":""},{"user":7},{"user":null}]`},
		{`omit(this, "years.2024")`, `{"years":[{"2024":1,"2025":2}]}`, `{"years":[{"2025":2}]}`},
		{`omit(this, "user.ssn", "user")`, `{"user":"{\"ssn\":1}"}`, `{}`},
		{`omit(merge(this, {user: fromJSON(this.user)}), "user.ssn")`, `{"user":"{\"ssn\":1}"}`, `{"user":{}}`},

		{`this.user.opt_out != true`, `{"user":"{\"opt_out\":true}"}`, `!type`},
		{`this.opt_out`, `" { \"opt_out\":true}"`, `!type`},
		{`get(this.user, this.name)`, `{"user":"{\"a\":1}","name":"a"}`, `!type`},
		{`[this.a.b, this.c.b, this.d[0]]`, `{"a":"bob","c":"{name} left","d":"{\"b\":1}"}`, `[null,null,"{"]`},
	})
}

// However the levels of a record are wrapped, what omit was told to remove never leaves.
func TestOmitRemovesItsPathOrFails(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(11, 12))}
	runner := compile(t, row{"transform": `omit(this, "a.b.ssn")`}).NewRunner()
	failures := map[bool]int{}
	for range 2000 {
		text := `"confidential"`
		for _, key := range []string{"ssn", "b", "a"} {
			text = fmt.Sprintf(`{"other":%s,%q:%s%s}`, g.json(1), key, text, oneOf(g, "", "", fmt.Sprintf(`,%q:%s`, key, g.json(0))))
			for key != "a" && g.IntN(3) == 0 {
				text = oneOf(g, "["+text+"]", "[1, "+text+"]", string(must(json.Marshal(text))))
			}
		}
		result := runner.Apply(nil, input(text))[0]
		failures[result.Err != nil]++
		require.NotContains(t, fmt.Sprintf("%s", cmp.Or[any](result.Err, string(result.Value))), "confidential", text)
	}
	require.Greater(t, min(failures[true], failures[false]), 200, "the generator must reach both outcomes")
}

func TestAPathIsGivenAsItCame(t *testing.T) {
	for text, want := range map[string]string{
		"//admin/login":             `["","","//admin/login"]`,
		"///a?next=http://b/c":      `["","","///a"]`,
		"/go/http://b/c":            `["","","/go/http://b/c"]`,
		"/sale/50%off":              `["","","/sale/50%off"]`,
		"/a+b%20c/100%":             `["","","/a+b c/100%"]`,
		"/%B0%A1":                   `["","","/%B0%A1"]`,
		"sale/50%off":               `["","","sale/50%off"]`,
		"*":                         `["","","*"]`,
		"https://A.example//50%off": `["https","a.example","//50%off"]`,
		"https://a.example?b=/c":    `["https","a.example",""]`,
		"a.example:443":             `["","a.example",""]`,
		"10.0.0.1:8080/a":           `["","10.0.0.1","/a"]`,
		"mailto:ada@a.example":      `["mailto","","ada@a.example"]`,
		"tel:110":                   `["tel","","110"]`,
		"file:/a/b":                 `["file","","/a/b"]`,
		"http://a b/":               `!argument`,
	} {
		assert.Equal(t, want, outcome(`let u = parseURL(raw); [u.scheme, u.host, u.path]`, text), text)
	}
}
