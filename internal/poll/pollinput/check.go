package pollinput

import (
	"context"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/poll"
)

// Check checks the common fields, and then the source within their timeout. It closes the source.
func Check(ctx context.Context, conf *service.ParsedConfig, source poll.Source) error {
	defer source.Close()
	poller, err := ParsePoller(conf, source)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, poller.Timeout)
	defer cancel()
	return source.Check(ctx)
}
