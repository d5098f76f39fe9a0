package doctor

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
)

// CheckCursor examines the topic in which a poll commits its cursor, and the group that picks the replica that polls.
func (c *Cluster) CheckCursor(ctx context.Context, name, group string) {
	const role = "cursor topic"
	c.checkInternal(ctx, "__consumer_offsets", "offsets.topic.replication.factor", "no consumer group can form", c.brokerSettings(ctx))
	c.mayJoin(ctx, group)
	for _, t := range c.describe(ctx, name) {
		if !c.writable(ctx, role, t, Writer{Creates: true}) || !c.usable(role, t, kadm.OpRead) {
			continue
		}
		switch policy := t.settings["cleanup.policy"]; {
		case len(t.partitions) != 1:
			c.report.Fault(fmt.Sprintf("%s %s has %d partitions, and must have one", role, name, len(t.partitions)), "Name another cursor.topic, which Sluice then creates.")
		case policy != "" && policy != "compact":
			c.report.Fault(fmt.Sprintf("%s %s has cleanup.policy=%s, under which a cursor expires and everything is read again", role, name, policy),
				"Run "+alter(name, "cleanup.policy=compact"))
		default:
			c.report.OK("%s %s can be read and written", role, name)
		}
	}
}
