package redispoll_test

import (
	"testing"

	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	_ "github.com/sluice/sluice/inputs/redispoll"
	"github.com/sluice/sluice/internal/poll/polltest"
)

func TestConfigsThatCannotWorkAreRefusedWithoutTheirPassword(t *testing.T) {
	for fields, want := range map[string]string{
		`url: "redis://db"`:                               "set either key or pattern",
		`url: "redis://db", key: a, pattern: b`:           "set either key or pattern",
		`url: "redis://etl:hunter2@db:port", key: a`:      "url cannot be read",
		`url: "redis://etl:12#hunter2@db", key: a`:        "url cannot be read",
		`url: "etl:hunter2@db:6379", key: a`:              "url cannot be read",
		`url: "redis://etl:%hunter2@db", key: a`:          "url cannot be read",
		`url: "redis://db", key: a, interval: "every 5s"`: "neither a duration",
	} {
		err := polltest.StartError(t, "input: {redis_poll: {"+fields+"}}")
		require.ErrorContains(t, err, want, fields)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
