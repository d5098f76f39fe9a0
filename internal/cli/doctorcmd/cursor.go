package doctorcmd

import (
	"context"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/sluice/sluice/internal/kafka"
)

// checkCursor examines the topic in which a poll commits its cursor, and the group that picks the replica that polls.
func (c *cluster) checkCursor(ctx context.Context, cursor kafka.Cursor) {
	const role = "cursor topic"
	c.checkInternal(ctx, "__consumer_offsets", "offsets.topic.replication.factor", "no consumer group can form", c.brokerSettings(ctx))
	c.mayJoin(ctx, cursor.Group())
	for _, t := range c.describe(ctx, cursor.Topic) {
		if !c.writable(ctx, role, t, true) || !c.usable(role, t, kadm.OpRead) {
			continue
		}
		if fault, remedy := kafka.CheckCursorTopic(t); fault != "" {
			c.report.Fault(fault, remedy)
		} else {
			c.report.OK("%s %s can be read and written", role, t.Name)
		}
	}
}
