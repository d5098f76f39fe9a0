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

	"github.com/sluice/sluice/internal/txn"
)

// Start is where a new group begins. The zero value is the earliest record.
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

func (s Start) list(ctx context.Context, admin *kadm.Client, topics []string) (kadm.ListedOffsets, error) {
	switch {
	case s.latest:
		return admin.ListCommittedOffsets(ctx, topics...)
	case s.at.IsZero():
		return admin.ListStartOffsets(ctx, topics...)
	}
	return admin.ListOffsetsAfterMilli(ctx, max(s.at.UnixMilli(), 0), topics...)
}

// commitFirst commits a new group's position in every partition, or "latest" would move on with each restart until
// a record came. It does so before joining: the broker takes that only from an empty group, so a replica that starts
// a moment later cannot overwrite the progress of another.
func (f *topics) commitFirst(ctx context.Context, client *kgo.Client, meta metadata) error {
	if f.first == nil {
		described, err := f.group.describe(ctx, client)
		if err != nil || described.State != "Dead" || len(meta.topics) == 0 {
			return err
		}
		listed, err := f.Start.list(ctx, kadm.NewClient(client), slices.Collect(maps.Keys(meta.topics)))
		if err = cmp.Or(err, listed.Error()); err != nil {
			return err
		}
		listed.Each(func(o kadm.ListedOffset) {
			f.first = append(f.first, offsetOf(meta, txn.Lane{Topic: o.Topic, Partition: o.Partition}, txn.Position{Offset: o.Offset, LeaderEpoch: -1}))
		})
	}
	err := commitOffsets(ctx, client, txn.Progress{Member: txn.Member{Group: f.Group}, Offsets: f.first})
	switch {
	case errors.Is(err, kerr.UnknownMemberID), errors.Is(err, kerr.IllegalGeneration), errors.Is(err, kerr.RebalanceInProgress):
		return nil // another replica was first
	case errors.Is(err, kerr.UnknownTopicID), errors.Is(err, kerr.UnknownTopicOrPartition):
		return nil // deleted meanwhile
	}
	return err
}

func offsetOf(meta metadata, lane txn.Lane, at txn.Position) txn.Offset {
	return txn.Offset{Lane: lane, Position: at, TopicID: meta.topics[lane.Topic].id, Metadata: mark(meta, lane.Topic)}
}
