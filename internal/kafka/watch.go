package kafka

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/sluice/sluice/internal/telemetry"
	"github.com/sluice/sluice/internal/txn"
)

var lag = telemetry.Declare(telemetry.KindGauge, "sluice_kafka_lag", "Offsets between the committed positions and the ends of this replica's partitions.", "topic")

const watchEvery = 2 * time.Second

// watch asks the cluster what fetches cannot tell, least of all while the pipeline is held up and none is sent:
// how far behind the share is, and whether its topics are still the same ones.
func (s *fetcher) watch() {
	checked := false
	for {
		select {
		case <-s.watching.Done():
			return
		case <-time.After(watchEvery):
		}
		meta, err := s.feed.existing(s.watching, s.client)
		if err != nil {
			continue // the group's heartbeat reports a cluster that is down
		}
		for topic, ids := range s.lease.partitions {
			was, is := s.meta.topics[topic], meta.topics[topic]
			if was.id != is.id {
				s.unwatch(fmt.Errorf("source topic %s has been deleted or recreated", topic))
			}
			if slices.ContainsFunc(ids, func(id int32) bool { return was.partitions <= int(id) && int(id) < is.partitions }) {
				s.unwatch(fmt.Errorf("source topic %s has partitions that a broker did not know of at first", topic))
			}
		}
		s.measureLag(s.watching)
		checked = checked || s.checkAssignment()
	}
}

// measureLag gives 0 for the topics that other replicas read, so that a sum over all replicas is right.
func (s *fetcher) measureLag(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, watchEvery)
	defer cancel()
	s.feed.lagAt = time.Now()
	s.mu.Lock()
	committed := maps.Clone(s.committed)
	s.mu.Unlock()
	lags := map[string]int64{}
	for lane := range committed {
		lags[lane.Topic] = 0
	}
	var starts, ends kadm.ListedOffsets
	if admin, topics := kadm.NewClient(s.client), slices.Collect(maps.Keys(lags)); len(topics) > 0 {
		var err error
		if ends, err = admin.ListCommittedOffsets(ctx, topics...); err != nil {
			return
		}
		if slices.Contains(slices.Collect(maps.Values(committed)), unread) {
			starts, _ = admin.ListStartOffsets(ctx, topics...)
		}
	}
	for lane, offset := range committed {
		lags[lane.Topic] += max(0, ends[lane.Topic][lane.Partition].Offset-max(offset, starts[lane.Topic][lane.Partition].Offset))
	}
	for topic := range s.feed.ids {
		s.feed.Meter.Observe(lag, lags[topic], topic)
	}
}

// checkAssignment asks for a rebalance if a partition has no reader. A static member that restarts gets its old
// partitions back unasked, even if its config now names more topics. It says whether it could tell.
func (s *fetcher) checkAssignment() bool {
	described, err := s.group.describe(s.watching, s.client)
	if err != nil || described.State != "Stable" {
		return false
	}
	assigned := described.AssignedPartitions()
	for name, topic := range s.meta.topics {
		if len(assigned[name]) < topic.partitions {
			s.group.client.ForceRebalance()
			break
		}
	}
	return true
}

// noteRecreated has the group's client forget the topics that are no longer the ones it knows.
func (f *topics) noteRecreated(meta metadata) error {
	var recreated []string
	for name, topic := range meta.topics {
		if id, known := f.ids[name]; known && id != topic.id {
			recreated = append(recreated, name)
		}
		f.ids[name] = topic.id
	}
	if len(recreated) == 0 {
		return nil
	}
	f.group.client.PurgeTopicsFromConsuming(recreated...)
	f.group.client.AddConsumeTopics(recreated...)
	return fmt.Errorf("source topics %v have been recreated, and are read from their start", recreated)
}

// outOfRange goes on after records that retention has deleted, since waiting would only lose more.
func (s *fetcher) outOfRange(lane txn.Lane) error {
	ctx, cancel := context.WithTimeout(s.watching, requestTimeout)
	defer cancel()
	admin := kadm.NewClient(s.client)
	starts, startErr := admin.ListStartOffsets(ctx, lane.Topic)
	ends, endErr := admin.ListEndOffsets(ctx, lane.Topic)
	meta, metaErr := readMetadata(ctx, s.client, []string{lane.Topic})
	start, end, at := starts[lane.Topic][lane.Partition], ends[lane.Topic][lane.Partition], s.next[lane]
	switch err := cmp.Or(startErr, endErr, metaErr, start.Err, end.Err); {
	case err != nil:
		return fmt.Errorf("offset %d of %s is out of range: %w", at, lane, err)
	case meta.topics[lane.Topic].id != s.meta.topics[lane.Topic].id:
		return fmt.Errorf("source topic %s has been deleted or recreated", lane.Topic)
	case at > end.Offset:
		return txn.Fatalf("group %s is at offset %d of %s, which ends at %d: the topic has lost records or was recreated. Reset the group's offset to where reading should go on",
			s.member.Group, at, lane, end.Offset)
	case at >= start.Offset || at == unread:
		return fmt.Errorf("offset %d of %s was out of range for a moment", at, lane)
	}
	s.feed.Log.Errorf("Offsets %d to %d of %s were out of range: they were deleted before they were read. Reading goes on at %d", at, start.Offset-1, lane, start.Offset)
	s.feed.Meter.Observe(skipped, start.Offset-at, lane.Topic)
	s.client.RemoveConsumePartitions(map[string][]int32{lane.Topic: {lane.Partition}})
	s.Resume(lane, txn.Position{Offset: start.Offset, LeaderEpoch: -1})
	return nil
}
