package kafka

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/telemetry"
	"github.com/sluice/sluice/internal/txn"
)

var lag = telemetry.Declare(telemetry.KindGauge, "sluice_kafka_lag", "Offsets between the committed positions and the ends of this replica's partitions.", "topic")

const watchEvery = 2 * time.Second

// watch asks the cluster what fetches cannot tell, least of all while the pipeline is held up and none is sent:
// how far behind the reader is, and whether its topics are still the same ones.
func (f *fetcher) watch() {
	f.mu.Lock()
	partitions := slices.Collect(maps.Keys(f.committed))
	f.mu.Unlock()
	for {
		select {
		case <-f.watching.Done():
			return
		case <-time.After(watchEvery):
		}
		meta, err := f.consumer.existing(f.watching, f.client.Client)
		if err != nil {
			continue // The group's heartbeat reports a cluster that is down.
		}
		for _, partition := range partitions {
			if f.isGone(partition.Topic, meta) {
				f.unwatch(fmt.Errorf("source topic %s has been deleted or recreated", partition.Topic))
			}
		}
		f.measureLag(f.watching)
	}
}

// isGone says whether a topic is no longer the one that the fetcher began to read.
func (f *fetcher) isGone(name string, now Metadata) bool {
	topic, exists := now.Topics[name]
	return !exists || topic.Missing() || !sameTopic(topic.ID, f.meta.Topics[name].ID)
}

// measureLag gives 0 for the topics that other replicas read, so that a sum over all replicas is right.
func (f *fetcher) measureLag(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, watchEvery)
	defer cancel()
	f.consumer.lagAt = time.Now()
	f.mu.Lock()
	committed := maps.Clone(f.committed)
	f.mu.Unlock()
	lags := map[string]int64{}
	for partition := range committed {
		lags[partition.Topic] = 0
	}
	var starts, ends kadm.ListedOffsets
	if admin, topics := kadm.NewClient(f.client.Client), slices.Collect(maps.Keys(lags)); len(topics) > 0 {
		var err error
		if ends, err = admin.ListCommittedOffsets(ctx, topics...); err != nil {
			return
		}
		if slices.Contains(slices.Collect(maps.Values(committed)), unread) {
			starts, _ = admin.ListStartOffsets(ctx, topics...)
		}
	}
	for partition, offset := range committed {
		lags[partition.Topic] += max(0, ends[partition.Topic][partition.Index].Offset-max(offset, starts[partition.Topic][partition.Index].Offset))
	}
	for topic := range f.meta.Topics {
		f.consumer.lagging[topic] = struct{}{}
	}
	for topic := range f.consumer.lagging { // A topic that has gone must not keep its last value.
		f.consumer.Meter.Observe(lag, lags[topic], topic)
	}
}

// outOfRange goes on after records that retention has deleted, since waiting would only lose more.
func (f *fetcher) outOfRange(partition record.Partition) error {
	ctx, cancel := context.WithTimeout(f.watching, requestTimeout)
	defer cancel()
	admin := kadm.NewClient(f.client.Client)
	starts, startErr := admin.ListStartOffsets(ctx, partition.Topic)
	ends, endErr := admin.ListEndOffsets(ctx, partition.Topic)
	meta, metaErr := ReadMetadata(ctx, f.client.Client, []string{partition.Topic})
	start, end, at := starts[partition.Topic][partition.Index], ends[partition.Topic][partition.Index], f.next[partition]
	switch err := cmp.Or(startErr, endErr, metaErr, start.Err, end.Err); {
	case err != nil:
		return fmt.Errorf("offset %d of %s is out of range: %w", at, partition, err)
	case f.isGone(partition.Topic, meta):
		return fmt.Errorf("source topic %s has been deleted or recreated", partition.Topic)
	case at > end.Offset:
		return txn.Fatalf("group %s is at offset %d of %s, which ends at %d: the topic has lost records or was recreated. Say where reading goes on, with `sluice cursor set`",
			f.consumer.Group, at, partition, end.Offset)
	case at >= start.Offset || at == unread:
		return fmt.Errorf("offset %d of %s was out of range for a moment", at, partition)
	}
	f.consumer.Log.Errorf("Offsets %d to %d of %s were out of range: they were deleted before they were read. Reading goes on at %d", at, start.Offset-1, partition, start.Offset)
	f.mu.Lock()
	f.lost[partition] = lostOffsets{count: f.lost[partition].count + start.Offset - at, end: start.Offset}
	f.mu.Unlock()
	// The position moves now, since the partition may never get another record.
	position := record.Position{Offset: start.Offset, LeaderEpoch: -1, TopicID: f.meta.Topics[partition.Topic].ID}
	f.client.RemoveConsumePartitions(map[string][]int32{partition.Topic: {partition.Index}})
	f.Resume(partition, position)
	f.fetched = append(f.fetched, fetched{partition: partition, skipTo: &position})
	return nil
}
