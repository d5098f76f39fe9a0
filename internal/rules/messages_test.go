package rules_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/rules"
)

// checkMessages pins what an author sees. In the file, a line "column: text" is a rule, and the indented lines under
// it are its message. Add a line and run with -update.
func checkMessages(t *testing.T, file string, errorOf func(column, text string) *rules.Error) {
	var want strings.Builder
	for _, c := range readCases(file) {
		want.WriteString(c.column + ": " + c.text + "\n")
		if err := errorOf(c.column, c.text); assert.NotNil(t, err, c.text) {
			want.WriteString("    " + strings.ReplaceAll(err.Render(), "\n", "\n    ") + "\n\n")
		}
	}
	golden(t, file, want.String())
}

type ruleCase struct{ column, text string }

func readCases(file string) (cases []ruleCase) {
	for line := range strings.Lines(string(must(os.ReadFile(file)))) {
		if column, text, ok := strings.Cut(strings.TrimSuffix(line, "\n"), ": "); ok && line[0] != ' ' {
			cases = append(cases, ruleCase{column, text})
		}
	}
	return cases
}

func TestMistakesAreRefusedWithAHint(t *testing.T) {
	checkMessages(t, "testdata/refused.txt", func(column, text string) *rules.Error {
		_, err := rules.Compile(snapshot(row{column: text}), env)
		e, _ := as(err)
		return e
	})
}

func TestWhatOnlyLooksLikeAMistakeIsAccepted(t *testing.T) {
	compile(t,
		row{"source_topic": "events.*", "target_topic": "item.added"},
		row{"filter": "true", "target_key": `"fixed"`},
		row{"filter": `this.word == "this" && this.host != "www.this.example" && this.note != "Read this. Then that."`},
		row{"filter": "this.code contains `this.id`"},
		row{"filter": `this.end-this.start > 1 && this.n-1 > 0 && this.n-len(this.a) > 0 && this.start - offset > 0`},
		row{"filter": `this.a == 1 && this.b == 2 || this.a == 2 // 10 is the old code`},
		row{"filter": `!this.a == true && this.url startsWith "http://1"`},
		row{"transform": `pick(this, this.fields)`},
		row{"transform": `[split(this.a, "|"), split(this.a, "\\"), split(this.a, "]["), split(this.a, "\\" + "|"), replace(this.a, "\\|", "|")]`},
		row{"filter": `this.topic == "*" || (let topic = this.a; topic == "*")`},
		row{"transform": `formatTime(date(this.at, "2006-01-02T15:04:05Z"), "2006-01-02T15:04:05Z", "Etc/UTC")`},
		row{"transform": `formatTime(date(this.at, "15:04"), "2006-01-02 3:04 PM GMT -0700", "Asia/Shanghai")`},
		row{"transform": `let key = this.key; key.id`},
	)
}

func TestFailuresNameTheFieldAndNeverItsValue(t *testing.T) {
	checkMessages(t, "testdata/failed.txt", func(column, text string) *rules.Error {
		expr, this, _ := strings.Cut(text, " <- ")
		err := failure(t, compile(t, row{column: expr}), input(this))
		assert.NotContains(t, err.Error(), "confidential")
		assert.NotContains(t, err.Error(), "950")
		return err
	})
}

func TestAComputedFailMessageIsOnlyInTheDetail(t *testing.T) {
	err := failure(t, compile(t, row{"filter": `fail("op " + this.op)`}), input(`{"op":"t"}`))
	assert.Equal(t, `rule "r1", filter at 1:1: fail() was called`, err.Error())
	assert.Equal(t, `rule "r1", filter at 1:1: op t`, err.Detailed())
}

func TestEveryBadRuleIsReported(t *testing.T) {
	_, err := rules.Compile(snapshot(
		row{"id": "a", "filter": "x", "vars": "{n: this.n}", "transform": "vars.m"},
		row{"id": "b"},
		row{"id": "c", "explode": "y", "transform": "item", "stop": "?"},
	), env)
	var faults rules.Errors
	require.ErrorAs(t, err, &faults)
	var places []string
	for _, e := range faults {
		places = append(places, e.Rule+"."+e.Column)
	}
	assert.ElementsMatch(t, []string{"a.filter", "a.transform", "c.explode", "c.stop"}, places)
}

func TestTheCaretFindsItsPlaceInALongRuleOfSeveralLines(t *testing.T) {
	long := strings.Repeat("this.a + ", 20)
	_, err := rules.Compile(snapshot(row{"transform": "{a: 1,\r\n\tb: " + long + "oops + " + long + "1}"}), env)
	e := must(as(err))
	line, column := e.LineColumn()
	assert.Equal(t, []int{2, 185}, []int{line, column})
	text, caret, _ := strings.Cut(e.Caret(), "\n")
	assert.True(t, strings.HasPrefix(text[len(caret)-1:], "oops"))
	assert.Less(t, len(text), 130)
}
