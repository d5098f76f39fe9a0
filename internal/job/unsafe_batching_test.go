package job

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRulesInTheBatchingOfAStockOutputAreRefusedAlsoAsAResource(t *testing.T) {
	const resources = "processor_resources: [{label: mask, rules: {inline: [{id: a}]}}]\noutput: "
	for output, refused := range map[string]bool{
		"{http_client: {url: 'http://a', batching: {count: 2, processors: [resource: mask]}}}":                      true,
		"{http_client: {url: 'http://a'}, processors: [resource: mask]}":                                            false,
		"{broker: {outputs: [http_client: {url: 'http://a'}], batching: {count: 2, processors: [resource: mask]}}}": false,
	} {
		j, err := Parse("job.yaml", []byte(resources+output))
		require.NoError(t, err)
		require.Equal(t, refused, len(j.Unsafe()) == 1, output)
	}
}
