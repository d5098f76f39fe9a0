package job

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	bare, single, double, block = "${V}", "'${V}'", `"${V}"`, "|-\n    ${V}"
	changedByYAML               = "YAML would change the value of the variable V here"
)

func parseWithVariable(t *testing.T, written, value string) (*Job, error) {
	t.Setenv("V", value)
	t.Setenv("OTHER", "db:3306")
	return Parse("job.yaml", []byte("a: ${OTHER}\noutput:\n  reject: "+written+"\nb: ${OTHER}"))
}

func TestAVariableThatYAMLWouldChangeIsRefusedByName(t *testing.T) {
	for written, values := range map[string][]string{
		bare:   {"s3cret #x", "s3cret: x", " s3cret", "s3cret ", "s3cret\n", "s3cret\r", `"s3cret"`, "*s3cret", "&a s3cret", "!s3cret", "null", "~"},
		single: {"s3cret'", "s3cret''", "s3cret\nx"},
		double: {`s3cret\tx`, `s3cret\n`, `s3cret\q`, `s3cret"`, `s3cret\\`, "s3cret\r", "s3cret${{A}}", "s3cret\xff"},
		block:  {"s3cret\nx", " s3cret"},
	} {
		for _, value := range values {
			_, err := parseWithVariable(t, written, value)
			require.True(t, IsQuotingError(err), "%s with %q", written, value)
			assert.Regexp(t, `^job.yaml:[34]: `+changedByYAML, err.Error())
			assert.NotContains(t, err.Error(), "s3cret")
		}
	}
}

func TestOrdinaryUsesOfVariablesPass(t *testing.T) {
	for written, values := range map[string][]string{
		bare:            {"", "5s", "-1", "true", "etl:p#w@tcp(db:3306)/shop?a=b&c=d", `C:\rules.db`, "[a, b]", "a:1,b:2"},
		double:          {"a #b: 'c' ", "-----BEGIN\nx\n"},
		single:          {`a\t"b"`},
		block:           {`a\t"b" 'c' #d: e `},
		"[ ${V} ]":      {"a:1", "a:1,b:2", "a:1, b:2"},
		"${V}x.{{ a }}": {"", "run-1.", "a/b"},
		"${V:'a'} # c":  {""},
		"x # ${V}":      {`a"\`},
	} {
		for _, value := range values {
			_, err := parseWithVariable(t, written, value)
			assert.NoError(t, err, "%s with %q", written, value)
		}
	}
}

func TestAVariableArrivesAsItIsOrIsRefused(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	parts := strings.Split("a|n|t|0|\\|\"|'| |#|:|\n|\r|\t|,|-|&|*|!|%|>|上|\u2028", "|")
	for range 500 {
		value := ""
		for range 1 + random.IntN(4) {
			value += parts[random.IntN(len(parts))]
		}
		for _, written := range []string{bare, single, double, block} {
			if config, err := parseWithVariable(t, written, value); err == nil {
				assert.Equal(t, value, config.Output.text(), written)
			} else {
				assert.ErrorContains(t, err, changedByYAML)
			}
		}
	}
}
