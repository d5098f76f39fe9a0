package kafka

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/internal/telemetry"
)

// Consumer holds the settings of an input that reads topics in a consumer group. It is a txn.Source, and its Sink
// keeps the offsets in the group.
type Consumer struct {
	Connection
	Subscription
	Group, InstanceID string
	Start             Start
	AtLeastOnce       bool // offsets commit after the transaction that holds their results, and not in it
	Log               telemetry.Logger
	Meter             *telemetry.Meter

	throttle telemetry.Throttle
	lagAt    time.Time           // when the lag was last measured
	lagging  map[string]struct{} // the topics whose lag has been reported
}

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

// existing gives the subscribed topics that there are, and logs the named ones that there are not.
func (c *Consumer) existing(ctx context.Context, client *kgo.Client) (Metadata, error) {
	meta, err := ReadMetadata(ctx, client, c.names)
	if err != nil {
		return meta, fmt.Errorf("looking up the source topics: %w", err)
	}
	for name, topic := range meta.Topics {
		switch {
		case !c.Includes(name) || topic.Err == nil:
		case topic.Missing():
			c.warnOnce("Source topic %s does not exist. It is read from its start once it does", name)
		case topic.Denies(kadm.OpRead):
			c.warnOnce("Not authorized to read topic %s: grant Read and Describe on it", name)
		default:
			return meta, fmt.Errorf("topic %s: %w", name, topic.Err)
		}
	}
	maps.DeleteFunc(meta.Topics, func(name string, topic Topic) bool { return !c.Includes(name) || topic.Err != nil })
	return meta, nil
}

func (c *Consumer) warnOnce(format string, args ...any) {
	if line := fmt.Sprintf(format, args...); c.throttle.Once(line) {
		c.Log.Warnf("%s", line)
	}
}
