package doctorcmd

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/sluice/sluice/internal/kafka"
)

// checkCursor examines the topic in which a poll commits its cursor, and the group that picks the replica that polls.
// It says whether the topic is fit for that, or can be created.
func (c *cluster) checkCursor(ctx context.Context, cursor kafka.Cursor) (fit bool) {
	const role = "cursor topic"
	c.checkInternal(ctx, "__consumer_offsets", "offsets.topic.replication.factor", "no consumer group can form", c.brokerSettings(ctx))
	c.mayJoin(ctx, cursor.Group())
	described := c.describe(ctx, cursor.Topic)
	if len(described) == 0 {
		return false
	}
	t := described[0]
	if t.Missing() {
		return c.mayCreateCursorTopic(ctx, t.Name)
	}
	if !c.writable(ctx, role, t, false) || !c.usable(role, t, kadm.OpRead) {
		return false
	}
	if fault, remedy := kafka.CheckCursorTopic(t); fault != "" {
		c.report.Fault(fault, remedy)
		return false
	}
	c.report.OK("%s %s can be read and written", role, t.Name)
	return true
}

func (c *cluster) mayCreateCursorTopic(ctx context.Context, topic string) bool {
	err := kafka.CreateCompacted(ctx, c.client, topic, true)
	switch {
	case err == nil:
		c.report.OK("cursor topic %s will be created at the first start", topic)
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		c.report.Fault(fmt.Sprintf("cursor topic %s does not exist, and this user lacks the Create permission", topic), grant("Create", "--topic "+topic))
	case isA[*kerr.Error](err):
		c.report.Fault(fmt.Sprintf("cursor topic %s does not exist, and cannot be created: %v", topic, err), createCompacted(topic))
	default:
		c.unchecked("cursor topic "+topic, err)
	}
	return err == nil
}

// checkStored reports a cursor that has been lost.
func (c *cluster) checkStored(ctx context.Context, cursor kafka.Cursor, output *kafka.Output) {
	stored, err := cursor.Load(ctx, output.Connection)
	if stored == nil && err == nil {
		err = cursor.CheckNew(ctx, output)
	}
	c.keepsPosition(err)
}
