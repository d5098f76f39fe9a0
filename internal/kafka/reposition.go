package kafka

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/internal/record"
)

// This file shows and moves the offsets of a consumer group from outside the group.

// Progress is how far a group has read one partition.
type Progress struct {
	record.Partition
	Offset     int64 // of the next record to read; negative if none is committed
	Start, End int64 // The partition's records lie at Start and after, and before End.
}

// Lag counts the offsets that are left to read.
func (p Progress) Lag() int64 { return max(p.End-max(p.Offset, p.Start), 0) }

// Progress gives the progress in each partition of the source topics, in order.
func (c *Consumer) Progress(ctx context.Context) ([]Progress, error) {
	client, err := c.dial(ctx)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	meta, err := c.someExisting(ctx, client.Client)
	if err != nil {
		return nil, err
	}
	offsets, err := fetchOffsets(ctx, client.Client, c.Group, meta.partitions(), meta, false)
	if err != nil {
		return nil, fmt.Errorf("reading the offsets of group %s: %w", c.Group, err)
	}
	return progressAt(ctx, client.Client, offsets, meta)
}

func progressAt(ctx context.Context, client *kgo.Client, offsets record.Positions, meta Metadata) (all []Progress, err error) {
	admin, topics := kadm.NewClient(client), slices.Collect(maps.Keys(meta.Topics))
	starts, startErr := admin.ListStartOffsets(ctx, topics...)
	ends, endErr := admin.ListEndOffsets(ctx, topics...)
	if err := cmp.Or(startErr, endErr, starts.Error(), ends.Error()); err != nil {
		return nil, fmt.Errorf("listing the offsets of the source topics: %w", err)
	}
	for partition, at := range offsets {
		if !sameTopic(at.TopicID, meta.Topics[partition.Topic].ID) {
			at.Offset = unread
		}
		all = append(all, Progress{partition, at.Offset, starts[partition.Topic][partition.Index].Offset, ends[partition.Topic][partition.Index].Offset})
	}
	slices.SortFunc(all, func(a, b Progress) int {
		return cmp.Or(strings.Compare(a.Topic, b.Topic), cmp.Compare(a.Index, b.Index))
	})
	return all, nil
}

// HasRun says whether the job, or an earlier user of its group, has stored offsets. It fails with a LostPosition where a run would.
func (c *Consumer) HasRun(ctx context.Context) (bool, error) {
	client, err := c.dial(ctx)
	if err != nil {
		return false, err
	}
	defer client.Close()
	meta, err := c.existing(ctx, client.Client)
	if err != nil {
		return false, err
	}
	h, err := c.readTraces(ctx, client.Client, c.newMemory(meta.Cluster), meta)
	return !h.isEmpty(), err
}

// IsRemembered says whether JobsTopic has an entry of the job. Unlike HasRun, it does not ask for the group's
// coordinator, which would make a new cluster create its offsets topic.
func (c *Consumer) IsRemembered(ctx context.Context, cluster string) (bool, error) {
	entries, err := c.newMemory(cluster).recall(ctx)
	return len(entries) > 0, err
}

// Destination says where offsets are to be moved.
type Destination struct {
	All     *Start                     // of the partitions that Offsets does not name; nil leaves them as they are
	Offsets map[record.Partition]int64 // of the next record to read
}

// Move commits offsets once the group has no members, and gives the progress before and after.
func (c *Consumer) Move(ctx context.Context, to Destination) (before, after []Progress, err error) {
	client, err := c.dial(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer client.Close()
	meta, err := c.someExisting(ctx, client.Client)
	if err != nil {
		return nil, nil, err
	}
	group := newGroup(c.Connection, c.Group, "", c.Log)
	if err := group.awaitEmpty(ctx, client.Client); err != nil {
		return nil, nil, err
	}
	offsets, err := group.readBack(ctx, client.Client, meta.partitions(), meta)
	if err != nil {
		return nil, nil, fmt.Errorf("reading the offsets of group %s: %w", c.Group, err)
	}
	if before, err = progressAt(ctx, client.Client, offsets, meta); err != nil {
		return nil, nil, err
	}
	positions, err := to.positions(ctx, client.Client, before, meta)
	if err != nil {
		return nil, nil, err
	}
	switch err := commitOffsets(ctx, client.Client, member{cluster: meta.Cluster, group: c.Group}, positions); {
	case hasMembers(err):
		return nil, nil, errInUse
	case err != nil:
		return nil, nil, unconfirmed(err)
	}
	memory := c.newMemory(meta.Cluster)
	defer memory.close()
	memory.remember(ctx, startedAt(positions))
	after = slices.Clone(before)
	for i := range after {
		if at, moved := positions[after[i].Partition]; moved {
			after[i].Offset = at.Offset
		}
	}
	return before, after, nil
}

// positions gives the offsets to commit. It leaves no partition without one, whose start would then be a guess.
func (d Destination) positions(ctx context.Context, client *kgo.Client, now []Progress, meta Metadata) (positions record.Positions, err error) {
	positions = record.Positions{}
	if d.All != nil {
		if positions, err = d.All.positions(ctx, client, meta); err != nil {
			return nil, fmt.Errorf("listing the offsets of the source topics: %w", err)
		}
	}
	for partition, offset := range d.Offsets {
		i := slices.IndexFunc(now, func(p Progress) bool { return p.Partition == partition })
		switch {
		case i < 0:
			return nil, fmt.Errorf("the input reads no partition %s: `sluice cursor show` lists those that it reads", partition)
		case offset < now[i].Start || offset > now[i].End:
			return nil, fmt.Errorf("%s has no offset %d: give one from %d to %d", partition, offset, now[i].Start, now[i].End)
		}
		positions[partition] = record.Position{Offset: offset, LeaderEpoch: -1, TopicID: meta.Topics[partition.Topic].ID}
	}
	for _, p := range now {
		if _, moved := positions[p.Partition]; !moved && p.Offset == unread {
			return nil, fmt.Errorf("%s has no offset either: give it one too, or add earliest, latest or a time for all the partitions that you do not name", p.Partition)
		}
	}
	return positions, nil
}

func unconfirmed(err error) error {
	return fmt.Errorf("the commit was not confirmed, so see where the cursor is with `sluice cursor show`: %w", err)
}
