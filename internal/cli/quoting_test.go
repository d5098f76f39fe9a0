package cli_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/tests/harness"
	"github.com/sluice/sluice/tests/process"
)

func peppered(written string) string {
	return `http: {enabled: false}
input: {generate: {mapping: root = "x", count: 1, interval: ""}}
pipeline:
  processors:
    - rules:
        inline: [{id: r, transform: 'hmacSHA256(raw, secret("pepper"))'}]
        secrets:
          pepper: ` + written
}

func TestEveryCommandRefusesAVariableThatYAMLWouldChange(t *testing.T) {
	t.Parallel()
	path := harness.File(t, "job.yaml", peppered(`"${PEPPER}"`))
	for _, pepper := range []string{`s3cret\tx`, `s3cret"x`} {
		for _, command := range []string{"run", "-c", "lint", "echo", "doctor", "rules check"} {
			output, code := harness.Command(t, append(strings.Fields(command), path), "PEPPER="+pepper)
			assert.Equal(t, 1, code, command)
			assert.Contains(t, output, "job.yaml:8: YAML would change the value of the variable PEPPER", command)
			assert.NotContains(t, output, "s3cret", command)
		}
	}
	output, _ := harness.Command(t, []string{"run", "-e", harness.File(t, "job.env", `PEPPER='s3cret"x'`), path})
	assert.Contains(t, output, "YAML would change the value of the variable PEPPER")
}

func TestAVariableThatPassesArrivesAsItIs(t *testing.T) {
	t.Parallel()
	for pepper, written := range map[string]string{
		`a\t"b" 'c' #d: e`: "|-\n            ${PEPPER}", "a\nb": `"${PEPPER}"`, "1e3": "${PEPPER}", "0x1F": "${PEPPER}", "True": "${PEPPER}",
	} {
		want := hmac.New(sha256.New, []byte(pepper))
		want.Write([]byte("x"))
		output, _ := harness.Command(t, []string{"run", harness.File(t, "job.yaml", peppered(written))}, "PEPPER="+pepper)
		assert.Contains(t, output, hex.EncodeToString(want.Sum(nil)), pepper)
	}
}

func TestAPipedConfigTakesOnlyVariablesThatNeedNoCheck(t *testing.T) {
	t.Parallel()
	binary, err := process.Sluice()
	require.NoError(t, err)
	for pepper, refused := range map[string]bool{`s3cret\tx`: true, "etl:s3cret@tcp(db:3306)/shop": false} {
		run := exec.CommandContext(t.Context(), binary, "run", "/dev/stdin")
		run.Stdin, run.Env = strings.NewReader(peppered(`"${PEPPER}"`)), append(os.Environ(), "PEPPER="+pepper)
		output, err := run.CombinedOutput()
		assert.Equal(t, refused, err != nil, "%s", output)
		assert.Equal(t, refused, strings.Contains(string(output), "the variable PEPPER, and a pipe"), "%s", output)
	}
}
