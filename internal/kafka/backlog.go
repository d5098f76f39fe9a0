package kafka

import (
	"context"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/internal/record"
)

// Extent is the offsets that a partition held at one moment: from Start, and before End.
type Extent struct {
	Topic, TopicID string
	Partition      int32
	Start, End     int64
}

// Of gives the partition that the offsets are of.
func (e Extent) Of() record.Partition { return record.Partition{Topic: e.Topic, Index: e.Partition} }

// Between gives other offsets of the same partition.
func (e Extent) Between(start, end int64) Extent {
	e.Start, e.End = start, end
	return e
}

// MayBeOf says whether the extent may be of the topic with this id. A broker that is too old to know topic ids gives
// zeros, which do not tell one topic from another.
func (e Extent) MayBeOf(topicID string) bool {
	return e.TopicID == topicID || strings.Trim(e.TopicID, "0") == "" || strings.Trim(topicID, "0") == ""
}

func (log partitionLog) extent() Extent {
	return Extent{log.Topic, hex.EncodeToString(log.topicID[:]), log.Partition, log.start, log.end}
}

// Extents gives those of a topic's partitions, once the transactions that are now open on it have ended.
func (p *Peeker) Extents(ctx context.Context, topic string) ([]Extent, error) {
	logs, err := p.settledLogs(ctx, topic)
	extents := make([]Extent, len(logs))
	for i, log := range logs {
		extents[i] = log.extent()
	}
	return extents, err
}

// Backlog reads the committed records of an extent, one fetch at a time.
type Backlog struct {
	Left   Extent // what is yet to be read
	peeker *Peeker
	log    *partitionLog // nil until it is looked up, and after an error
}

// Backlog starts to read an extent.
func (p *Peeker) Backlog(extent Extent) *Backlog { return &Backlog{Left: extent, peeker: p} }

// Next gives the records that come next, which may be none, and the offsets that it has read for them. Those begin
// after what was left if retention has taken some meanwhile.
func (b *Backlog) Next(ctx context.Context) (_ []*kgo.Record, read Extent, err error) {
	wasKnown := b.log != nil
	if !wasKnown {
		if b.log, err = b.peeker.logOf(ctx, b.Left); err != nil {
			return nil, read, err
		}
	}
	from := min(max(b.Left.Start, b.log.start), b.Left.End)
	var records []*kgo.Record
	next := from
	if from < b.Left.End {
		records, next, err = b.peeker.readSome(ctx, *b.log, from, b.Left.End)
	}
	if err != nil {
		b.log = nil
		if wasKnown && ctx.Err() == nil { // The leader or the start may have moved.
			return b.Next(ctx)
		}
		return nil, read, err
	}
	b.Left.Start = next
	return records, b.Left.Between(from, next), nil
}

func (p *Peeker) logOf(ctx context.Context, extent Extent) (*partitionLog, error) {
	log, err := p.log(ctx, extent.Topic, extent.Partition)
	if err != nil {
		return nil, err
	}
	if !extent.MayBeOf(log.extent().TopicID) {
		return nil, fmt.Errorf("topic %s has been recreated while it was read", extent.Topic)
	}
	return &log, nil
}

// LastRemoved gives the last offset of an extent that holds nothing any more, as after compaction, or -1 if there is none.
func (p *Peeker) LastRemoved(ctx context.Context, extent Extent) (int64, error) {
	log, err := p.logOf(ctx, extent)
	if err != nil {
		return 0, err
	}
	log.everyOffset = true
	removed, expected := int64(-1), extent.Start
	reach := func(offset int64) {
		if offset > expected {
			removed = offset - 1
		}
		expected = offset + 1
	}
	err = p.scan(ctx, *log, max(extent.Start, log.start), extent.End, func(r *kgo.Record) { reach(r.Offset) })
	reach(extent.End)
	return removed, err
}
