package deploy_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/sluice/sluice/tests/harness"
)

func TestTheStatefulSetsConfigIsWellFormedAndSafe(t *testing.T) {
	manifest, err := os.ReadFile("kubernetes.yaml")
	require.NoError(t, err)
	var configMap struct{ Data map[string]string } // the first document
	require.NoError(t, yaml.Unmarshal(manifest, &configMap))
	require.Contains(t, configMap.Data["config.yaml"], "instance_id")

	path := harness.File(t, "config.yaml", configMap.Data["config.yaml"])
	output, code := harness.Command(t, []string{"lint", path}, "BROKERS=kafka:9092", "RULES_DSN=etl@tcp(mysql)/etl", "POD_NAME=sluice-0")
	assert.Zero(t, code, output)
}
