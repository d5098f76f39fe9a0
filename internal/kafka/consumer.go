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
	AtLeastOnce       bool         // offsets commit after the transaction that holds their results, and not in it
	Output            *Output      // the job's first, whose cluster has JobsTopic; nil if it has none, or that is not known
	JobsWarning       *JobsWarning // may be nil
	Log               telemetry.Logger
	Meter             *telemetry.Meter

	throttle telemetry.Throttle
	lagAt    time.Time           // when the lag was last measured
	lagging  map[string]struct{} // the topics whose lag has been reported
}

// TransactionalID gives that of the Output, by which the job is told from others. It is empty if there is no Output.
func (c *Consumer) TransactionalID() string {
	if c.Output == nil {
		return ""
	}
	return c.Output.TransactionalID
}

// newMemory gives the job's part of JobsTopic, for a group on that cluster.
func (c *Consumer) newMemory(cluster string) *memory {
	conn := c.Connection
	if c.Output != nil {
		conn = c.Output.Connection
	}
	return newMemory(conn, func(jobsCluster string) string { return groupJob(c.Group, cluster, jobsCluster) }, c.Log, c.JobsWarning)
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

// someExisting is existing for a caller that has nothing to do without a topic.
func (c *Consumer) someExisting(ctx context.Context, client *kgo.Client) (Metadata, error) {
	meta, err := c.existing(ctx, client)
	if err == nil && len(meta.Topics) == 0 {
		err = c.nothingToRead()
	}
	return meta, err
}

func (c *Consumer) nothingToRead() error {
	if c.pattern != nil {
		return fmt.Errorf("no topic on %s matches %s", c.Connection, c.pattern)
	}
	return fmt.Errorf("none of the topics %s can be read on %s", strings.Join(c.names, ", "), c.Connection)
}

func (c *Consumer) warnOnce(format string, args ...any) {
	if line := fmt.Sprintf(format, args...); c.throttle.Once(line) {
		c.Log.Warnf("%s", line)
	}
}
