package pollinput

import (
	"context"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/bridge"
	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/kafka/kafkaspec"
	"github.com/sluice/sluice/internal/poll/cursor"
	"github.com/sluice/sluice/internal/txn"
)

type committedInput struct {
	*bridge.Input
	reader cursor.Reader
}

// NewCommitted gives an input whose cursor commits with the kafka_txn output of that label, on whose cluster place is.
// It takes the source over.
func NewCommitted(conf *service.ParsedConfig, source *cursor.Committed, place kafka.Cursor, label string) (_ service.BatchInput, err error) {
	if source.Poller, err = ParsePoller(conf, source.Reader); err != nil {
		source.Reader.Close()
		return nil, err
	}
	source.Poller.Eager = true
	return committedInput{reader: source.Reader, Input: bridge.NewInput(conf.Resources(), func(ctx context.Context) (txn.Config, error) {
		output, err := kafkaspec.FindOutput(ctx, conf.Resources(), label)
		if err != nil {
			return txn.Config{}, err
		}
		place.Connection = output.Connection
		return txn.Config{
			Feed: source.Feed(place, output.TransactionalID), Output: output.Output,
			MaxBatchRecords: txn.DefaultMaxBatchRecords,
		}, nil
	})}, nil
}

func (in committedInput) Close(ctx context.Context) error {
	defer in.reader.Close()
	return in.Input.Close(ctx)
}
