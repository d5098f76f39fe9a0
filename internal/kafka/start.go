package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/txn"
)

// This file decides where a partition starts that has no offset. At a job's first start, that is start_offset. A
// partition that appears later starts at its earliest record. If the job has read the topic before, it stops.

// Start is where a new job begins. The zero value is the earliest record.
type Start struct {
	latest bool
	at     time.Time
}

// ParseStart reads earliest, latest or an RFC 3339 time.
func ParseStart(text string) (Start, error) {
	text = strings.TrimSpace(text)
	switch strings.ToLower(text) {
	case "earliest":
		return Start{}, nil
	case "latest":
		return Start{latest: true}, nil
	}
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return Start{}, fmt.Errorf("%q is not earliest, latest or a time with its zone, such as 2026-03-01T00:00:00Z", text)
	}
	return Start{at: at}, nil
}

func (s Start) String() string {
	switch {
	case s.latest:
		return "latest"
	case s.at.IsZero():
		return "earliest"
	}
	return s.at.Format(time.RFC3339)
}

// positions gives where each partition of the topics starts. With an error, it gives those that are known.
func (s Start) positions(ctx context.Context, client *kgo.Client, meta Metadata) (record.Positions, error) {
	positions := record.Positions{}
	if len(meta.Topics) == 0 { // The request would ask for all of them.
		return positions, nil
	}
	listed, err := s.list(ctx, kadm.NewClient(client), slices.Collect(maps.Keys(meta.Topics)))
	listed.Each(func(o kadm.ListedOffset) {
		if o.Err == nil {
			positions[record.Partition{Topic: o.Topic, Index: o.Partition}] = record.Position{Offset: o.Offset, LeaderEpoch: -1, TopicID: meta.Topics[o.Topic].ID}
		}
	})
	return positions, cmp.Or(err, listed.Error())
}

func (s Start) list(ctx context.Context, admin *kadm.Client, topics []string) (kadm.ListedOffsets, error) {
	switch {
	case s.latest:
		return admin.ListCommittedOffsets(ctx, topics...)
	case s.at.IsZero():
		return admin.ListStartOffsets(ctx, topics...)
	}
	return admin.ListOffsetsAfterMilli(ctx, max(s.at.UnixMilli(), 0), topics...)
}

// traces are what shows that a job has run before.
type traces struct {
	remembered map[string]started // by topic
	committed  map[string]bool    // the topics in which the group has an offset, whoever committed it
}

func (h traces) isEmpty() bool { return len(h.remembered) == 0 && len(h.committed) == 0 }

// readTraces asks the memory only if one of the topics has no offset. It fails with a LostPosition if one has had some.
func (c *Consumer) readTraces(ctx context.Context, client *kgo.Client, memory *memory, meta Metadata) (h traces, err error) {
	if h.committed, err = committedTopics(ctx, client, c.Group); err != nil {
		return h, err
	}
	uncommitted := slices.DeleteFunc(slices.Sorted(maps.Keys(meta.Topics)), func(name string) bool { return h.committed[name] })
	if len(uncommitted) == 0 {
		return h, nil
	}
	if h.remembered, err = memory.recall(ctx); err != nil {
		return h, err
	}
	if len(h.lost(meta)) == 0 {
		return h, nil
	}
	// Another replica may have made its first commit since the offsets were read. Or the topic has just been deleted,
	// with its offsets, and the broker that described it did not know yet.
	if err := pause(ctx, time.Second); err != nil {
		return h, err
	}
	if h.committed, err = committedTopics(ctx, client, c.Group); err != nil {
		return h, err
	}
	if meta, err = c.existing(ctx, client); err != nil {
		return h, err
	}
	if lost := h.lost(meta); len(lost) > 0 {
		return h, txn.Fatalf("%w", &LostPosition{
			Cause:  fmt.Sprintf("group %s has read %s before, and its offsets there are gone: they were deleted, or expired after offsets.retention.minutes", c.Group, strings.Join(lost, ", ")),
			Remedy: "Say where the job goes on, with `sluice cursor set CONFIG earliest|latest|TIME`.",
		})
	}
	return h, nil
}

// lost gives the topics that the job has read, that have not been recreated since, and that have no offset.
func (h traces) lost(meta Metadata) (topics []string) {
	for _, name := range slices.Sorted(maps.Keys(meta.Topics)) {
		if entry, hasRead := h.remembered[name]; hasRead && entry.mayBeOf(meta.Topics[name].ID) && !h.committed[name] {
			topics = append(topics, name)
		}
	}
	return topics
}

// commitFirst commits a new job's position in every partition, or "latest" would move on with each restart until
// a record came. It does so before joining: the broker takes that only from an empty group, so a replica that starts
// a moment later cannot overwrite the progress of another.
func (s *groupSink) commitFirst(ctx context.Context, client *kgo.Client, meta Metadata) error {
	h, err := s.readTraces(ctx, client, s.memory, meta)
	if err != nil || !h.isEmpty() || len(meta.Topics) == 0 {
		return err
	}
	if s.first == nil {
		first, err := s.Start.positions(ctx, client, meta)
		if err != nil {
			return fmt.Errorf("first positions of group %s: %w", s.Group, err)
		}
		s.first = first
	}
	err = commitOffsets(ctx, client, member{cluster: meta.Cluster, group: s.Group}, s.first)
	switch {
	case hasMembers(err):
		return nil // Another replica was first.
	case errors.Is(err, kerr.UnknownTopicID), errors.Is(err, kerr.UnknownTopicOrPartition):
		return nil // The topic has been deleted meanwhile.
	case err != nil:
		return fmt.Errorf("first positions of group %s: %w", s.Group, err)
	}
	s.committedFirst = s.first
	s.Log.Infof("This is the first start of group %s: it begins at start_offset, %s", s.Group, s.Start)
	return nil
}

// hasMembers says whether a commit from outside a group was turned away because the group is not empty.
func hasMembers(err error) bool {
	return errors.Is(err, kerr.UnknownMemberID) || errors.Is(err, kerr.IllegalGeneration) || errors.Is(err, kerr.RebalanceInProgress)
}

// startUnread commits the earliest offset of each partition of the session that has none. From then on, a topic
// without offsets is one that has lost them.
func (s *groupSession) startUnread(ctx context.Context, meta Metadata) error {
	fresh := Metadata{Topics: map[string]Topic{}}
	for partition, at := range s.positions {
		if at.Offset == unread {
			fresh.Topics[partition.Topic] = meta.Topics[partition.Topic]
		}
	}
	if len(fresh.Topics) == 0 {
		return nil
	}
	if _, err := s.sink.readTraces(ctx, s.client.Client, s.sink.memory, fresh); err != nil {
		return err
	}
	// A partition that gives no answer stays unread, which also means its earliest record, and holds no other up.
	listing, cancel := context.WithTimeout(ctx, watchEvery)
	defer cancel()
	earliest, _ := Start{}.positions(listing, s.client.Client, fresh)
	maps.DeleteFunc(earliest, func(partition record.Partition, _ record.Position) bool {
		return s.positions[partition].Offset != unread
	})
	if len(earliest) == 0 {
		return nil
	}
	if err := s.commitAlone(ctx, earliest); err != nil {
		return err
	}
	maps.Copy(s.positions, earliest)
	return nil
}

// startedAt gives the entries that say that a job has these positions.
func startedAt(positions record.Positions) map[string]started {
	entries := map[string]started{}
	for partition, at := range positions {
		if at.Offset != unread {
			entries[partition.Topic] = startedIn(at.TopicID)
		}
	}
	return entries
}
