package kafka

import (
	"context"
	"encoding/hex"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Extent is the offsets that a partition held at one moment: from Start, and before End.
type Extent struct {
	Topic, TopicID string
	Partition      int32
	Start, End     int64
}

// Extents gives those of a topic's partitions, once the transactions that are now open on it have ended.
func (p *Peeker) Extents(ctx context.Context, topic string) ([]Extent, error) {
	logs, err := p.settledLogs(ctx, topic)
	extents := make([]Extent, len(logs))
	for i, log := range logs {
		extents[i] = Extent{topic, hex.EncodeToString(log.topicID[:]), log.Partition, log.start, log.end}
	}
	return extents, err
}

// Next gives the committed records that come next in an extent, which may be none, and the offset that follows them.
func (p *Peeker) Next(ctx context.Context, extent Extent, from int64) (_ []*kgo.Record, next int64, _ error) {
	log, err := p.log(ctx, extent.Topic, extent.Partition)
	if err != nil {
		return nil, from, err
	}
	if from = max(from, log.start); from >= extent.End { // retention has taken the rest
		return nil, extent.End, nil
	}
	return p.readSome(ctx, log, from, extent.End)
}
