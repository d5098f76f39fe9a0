package mongodbpoll_test

import (
	"testing"

	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	_ "github.com/sluice/sluice/inputs/mongodbpoll"
	"github.com/sluice/sluice/internal/poll/polltest"
)

func TestConfigsThatCannotWorkAreRefusedWithoutTheirPassword(t *testing.T) {
	for fields, want := range map[string]string{
		`url: "mongodb://db", filter: "{region: 'eu'}"`:     "filter is not Extended JSON",
		`url: "mongodb://db", filter: '{"a": 1}, {"b": 2}'`: "filter is not Extended JSON",
		`url: "mongodb://db", pipeline: '{"$match": {}}'`:   "pipeline is not Extended JSON",
		`url: "mongodb://db", pipeline: '[{"$out": "x"}]'`:  "$out would write at each poll",
		`url: "mongodb://db", pipeline: "[]", sort: "{}"`:   "pipeline takes the place of",
		`url: "mongodb://etl:%hunter2@db"`:                  "url cannot be read",
		`url: "mongodb://etl:12/hunter2@db"`:                "url cannot be read",
		`url: "etl:hunter2@db"`:                             "url cannot be read",
	} {
		err := polltest.StartError(t, "input: {mongodb_poll: {database: d, collection: c, "+fields+"}}")
		require.ErrorContains(t, err, want, fields)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
