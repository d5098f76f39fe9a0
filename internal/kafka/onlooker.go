package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/sluice/sluice/internal/record"
)

// Onlooker reads a job's source topics and its offsets, on the input's cluster and from outside its group.
type Onlooker struct {
	*Peeker
	consumer *Consumer
}

// ErrJobRuns says that a job which had to stay stopped has members in its group, or has moved on.
var ErrJobRuns = errors.New("the job is running")

// NewOnlooker connects at its first use.
func (c *Consumer) NewOnlooker() (*Onlooker, error) {
	peeker, err := NewPeeker(c.Connection)
	return &Onlooker{peeker, c}, err
}

// Passed gives, for each source partition, the offsets that it still holds and that the job has committed.
func (o *Onlooker) Passed(ctx context.Context) ([]Extent, error) {
	meta, err := o.consumer.someExisting(ctx, o.client)
	if err != nil {
		return nil, err
	}
	offsets, err := fetchOffsets(ctx, o.client, o.consumer.Group, meta.partitions(), meta, false)
	if err != nil {
		return nil, fmt.Errorf("reading the offsets of group %s: %w", o.consumer.Group, err)
	}
	progress, err := progressAt(ctx, o.client, offsets, meta)
	passed := make([]Extent, len(progress))
	for i, p := range progress {
		passed[i] = Extent{p.Topic, fmt.Sprintf("%x", meta.Topics[p.Topic].ID), p.Index, p.Start, max(p.Start, min(p.Offset, p.End))}
	}
	return passed, err
}

// OffsetsAt gives the offset at which a job with this start would begin, in the partition of each extent.
func (o *Onlooker) OffsetsAt(ctx context.Context, start Start, extents []Extent) (map[record.Partition]int64, error) {
	meta := Metadata{Topics: map[string]Topic{}}
	for _, e := range extents {
		meta.Topics[e.Topic] = Topic{}
	}
	positions, err := start.positions(ctx, o.client, meta)
	offsets := map[record.Partition]int64{}
	for _, e := range extents {
		at, answered := positions[e.Of()]
		if !answered || at.Offset < 0 {
			return nil, fmt.Errorf("finding %s in %s: %w", start, e.Of(), cmp.Or(err, errors.New("the broker gave no offset")))
		}
		offsets[e.Of()] = at.Offset
	}
	return offsets, nil
}

// MayBeCompacted is false only for a source topic that is known not to be compacted.
func (o *Onlooker) MayBeCompacted(ctx context.Context, name string) (bool, error) {
	meta, err := ReadMetadata(ctx, o.client, []string{name})
	if err == nil {
		err = meta.ReadSettings(ctx, o.client)
	}
	return meta.Topics[name].Compacted() || meta.Topics[name].policyHidden(), err
}

// AwaitStopped waits for as long as a stopped replica may be listed in its group, and then gives ErrJobRuns. Once the job
// has stopped, it gives a function that fails with ErrJobRuns if the job has started since.
func (o *Onlooker) AwaitStopped(ctx context.Context) (stillStopped func(context.Context) error, _ error) {
	group := newGroup(o.consumer.Connection, o.consumer.Group, "", o.consumer.Log)
	waiting, cancel := context.WithTimeout(ctx, lingers)
	defer cancel()
	if err := group.awaitEmpty(waiting, o.client); errors.Is(err, errInUse) {
		return nil, cmp.Or(ctx.Err(), ErrJobRuns)
	} else if err != nil {
		return nil, err
	}
	meta, err := o.consumer.someExisting(ctx, o.client)
	if err != nil {
		return nil, err
	}
	stoppedAt, err := group.readBack(ctx, o.client, meta.partitions(), meta)
	if err != nil {
		return nil, fmt.Errorf("reading the offsets of group %s: %w", group.name, err)
	}
	return func(ctx context.Context) error {
		// In this order: a replica that has left by the first question has moved an offset by the second, or wrote nothing.
		described, err := group.describe(ctx, o.client)
		if err != nil {
			return fmt.Errorf("consumer group %s: %w", group.name, err)
		}
		now, err := fetchOffsets(ctx, o.client, group.name, meta.partitions(), meta, true)
		switch {
		case len(described.Members) > 0, errors.Is(err, kerr.UnstableOffsetCommit):
			return ErrJobRuns
		case err != nil:
			return fmt.Errorf("reading the offsets of group %s: %w", group.name, err)
		case !maps.EqualFunc(now, stoppedAt, func(a, b record.Position) bool { return a.Offset == b.Offset }):
			return ErrJobRuns
		}
		return nil
	}, nil
}

// StartAt gives the start at the first record of this time or later.
func StartAt(t time.Time) Start { return Start{at: t} }

// Before says whether a start lies before another in every topic.
func (s Start) Before(other Start) bool { return !s.latest && (other.latest || s.at.Before(other.at)) }
