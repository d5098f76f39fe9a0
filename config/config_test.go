package config_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/job"
	"github.com/sluice/sluice/tests/harness"
)

func TestEveryExamplePassesItsUnitTests(t *testing.T) {
	output, code := harness.Command(t, []string{"test", "./..."})
	require.Zero(t, code, output)

	files, err := job.Files("./...")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		path := file.Path
		_, err := os.ReadFile(path) // so that go test sees an edit, and runs this again
		require.NoError(t, err)
		if !strings.HasSuffix(path, "_benthos_test.yaml") {
			assert.Contains(t, output, "Test '"+path+"' succeeded", "an example needs unit tests")
		}
	}
}

func TestEveryExampleIsWellFormedAndSafe(t *testing.T) {
	output, code := harness.Command(t, []string{"lint", "--skip-env-var-check", "./..."})
	assert.Zero(t, code, output)
}
