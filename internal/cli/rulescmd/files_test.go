package rulescmd_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASecondYAMLDocumentIsRefused(t *testing.T) {
	conf := config(t, "inline: "+eventRules)
	out, code := run(t, "", "check", "--file", file(t, "rules.yaml", "- id: a\n---\n- id: b\n"), conf)
	assert.Equal(t, 1, code)
	assert.Contains(t, out, "rules.yaml:2: a second YAML document starts here, and would not be read")

	out, code = run(t, "", "check", file(t, "job.yaml", "pipeline: {processors: [rules: {inline: [id: a]}]}\n---\n---\noutput: {drop: {}}\n"))
	assert.Equal(t, 1, code)
	assert.Contains(t, out, "job.yaml:3: a second YAML document")

	mustRun(t, "", "check", "--file", file(t, "rules.yaml", "---\n- id: a\n  note: |\n    ---\n---\n# the end\n"), conf)
}

func TestAHugeLineIsRefusedAndTheNextIsRead(t *testing.T) {
	out, code := run(t, lines(strings.Repeat("x", 65<<20), click), "try", "--json", "--as", "events-web", config(t, "inline: "+eventRules))
	assert.Equal(t, 1, code)
	assert.Contains(t, out, "line 1 is longer than 64 MiB")
	assert.Contains(t, out, "clean.click")
}

func TestAHugeRulesFileIsRefusedUnread(t *testing.T) {
	for name, size := range map[string]int64{"rules.json": 257 << 20, "rules.yaml": 33 << 20} {
		path := file(t, name, "[")
		require.NoError(t, os.Truncate(path, size))
		out, code := run(t, "", "check", "--file", path, config(t, "inline: "+eventRules))
		assert.Equal(t, 1, code)
		assert.Contains(t, out, name+" is larger than")
	}
}
