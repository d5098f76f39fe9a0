package redis_test

import (
	"testing"

	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	_ "github.com/sluice/sluice/caches/redis"
)

func TestJobsCannotShareKeysByDefault(t *testing.T) {
	const url = `url: "unix:///nowhere/redis.sock"`
	assert.ErrorContains(t, service.NewResourceBuilder().AddCacheYAML("{label: shared, redis: {"+url+"}}"), "prefix is required")

	builder := service.NewResourceBuilder()
	require.NoError(t, builder.AddCacheYAML(`{label: shared, redis: {prefix: "", `+url+"}}"))
	res, stop, err := builder.Build()
	require.NoError(t, err)
	defer func() { _ = stop(t.Context()) }()
	err = res.AccessCache(t.Context(), "shared", func(service.Cache) {})
	assert.ErrorContains(t, err, "prefix must name the job")
}
