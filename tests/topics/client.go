// Package topics is the view that tests and benchmarks have of a Kafka cluster. It shares no code with Sluice.
package topics

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// A Client produces to the partition that each record names.
type Client struct {
	*kgo.Client
	Admin *kadm.Client
	Seeds []string
}

// Connect gives a client of the cluster. The options apply to its producer.
func Connect(seeds []string, options ...kgo.Opt) (*Client, error) {
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(seeds...), kgo.MetadataMinAge(100 * time.Millisecond), kgo.UnknownTopicRetries(-1),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(time.Millisecond),
		kgo.ProducerBatchCompression(kgo.Lz4Compression()),
	}, options...)...)
	if err != nil {
		return nil, err
	}
	return &Client{client, kadm.NewClient(client), seeds}, nil
}

// Create makes topics with settings such as "cleanup.policy=compact", and waits until each partition has a leader.
func (c *Client) Create(ctx context.Context, partitions int, settings []string, names ...string) error {
	configs := map[string]*string{}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		configs[name] = &value
	}
	created, err := c.Admin.CreateTopics(ctx, int32(partitions), -1, configs, names...)
	if err := errors.Join(err, created.Error()); err != nil {
		return fmt.Errorf("creating %s: %w", names[0], err)
	}
	_, err = c.Ends(ctx, names...)
	return err
}

// Ends gives each partition's high watermark. It waits out elections.
func (c *Client) Ends(ctx context.Context, names ...string) (kadm.ListedOffsets, error) {
	return listed(ctx, c.Admin.ListEndOffsets, names)
}

// Stored adds up the topics' end offsets.
func (c *Client) Stored(ctx context.Context, names ...string) (int, error) {
	ends, err := c.Ends(ctx, names...)
	return sum(ends), err
}

// Unsettled counts the offsets that open transactions hide from read_committed consumers.
func (c *Client) Unsettled(ctx context.Context, names ...string) (int, error) {
	stable, err := listed(ctx, c.Admin.ListCommittedOffsets, names)
	if err != nil {
		return 0, err
	}
	stored, err := c.Stored(ctx, names...)
	return stored - sum(stable), err
}

// Committed adds up a group's offsets, of the named topics or else of all.
func (c *Client) Committed(ctx context.Context, group string, names ...string) (total int, err error) {
	offsets, err := patiently(ctx, func() (kadm.OffsetResponses, error) { // a new cluster has no coordinator yet
		offsets, err := c.Admin.FetchOffsets(ctx, group)
		if errors.Is(err, kerr.GroupIDNotFound) {
			return nil, nil
		}
		return offsets, err
	})
	offsets.Each(func(o kadm.OffsetResponse) {
		if len(names) == 0 || slices.Contains(names, o.Topic) {
			total += max(0, int(o.At))
		}
	})
	return total, err
}

func listed(ctx context.Context, list func(context.Context, ...string) (kadm.ListedOffsets, error), names []string) (kadm.ListedOffsets, error) {
	return patiently(ctx, func() (kadm.ListedOffsets, error) {
		offsets, err := list(ctx, names...)
		return offsets, errors.Join(err, offsets.Error())
	})
}

func patiently[T any](ctx context.Context, ask func() (T, error)) (T, error) {
	return backoff.Retry(ctx, ask, backoff.WithBackOff(backoff.NewConstantBackOff(100*time.Millisecond)), backoff.WithMaxElapsedTime(time.Minute))
}

func sum(offsets kadm.ListedOffsets) (total int) {
	offsets.Each(func(o kadm.ListedOffset) { total += int(o.Offset) })
	return total
}
