package doctorcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice/sluice/internal/cli/cmdutil"
	"github.com/sluice/sluice/internal/kafka"
)

// reader is an input whose cluster has answered, with what checkReader has learned that bears on the outputs.
type reader struct {
	*kafka.Consumer
	cluster       string
	readable      []string
	largestRecord int // that one of them takes
}

// checkReader examines the source topics and the consumer group.
func (c *cluster) checkReader(ctx context.Context, consumer *kafka.Consumer) reader {
	r, names := reader{Consumer: consumer, cluster: c.ID}, consumer.Names()
	if names == nil {
		all, err := c.admin.ListTopics(ctx)
		if err != nil {
			c.unchecked("the source topics", err)
			return r
		}
		names = slices.DeleteFunc(all.Names(), func(name string) bool { return !r.Includes(name) })
		if len(names) == 0 {
			c.report.Warn("no topic that this user can see matches the pattern", "Check it: it must match whole names, as events-.* does. A new topic is picked up when it appears.")
		}
	}
	partitions := 0
	for _, t := range c.describe(ctx, names...) {
		if c.usable("source topic", t, kadm.OpRead) {
			r.readable, partitions = append(r.readable, t.Name), partitions+len(t.Partitions)
			r.largestRecord = max(r.largestRecord, t.Settings.Number("max.message.bytes"))
		}
	}
	if len(r.readable) > 0 {
		c.report.OK("%s can be read: %s", few(r.readable), cmdutil.Count(partitions, "partition"))
	}
	c.checkInternal(ctx, "__consumer_offsets", "offsets.topic.replication.factor", "no consumer group can form", c.brokerSettings(ctx))
	if c.mayJoin(ctx, r.Group) {
		c.checkGroup(ctx, r)
	}
	return r
}

// mayJoin sends the heartbeat of a member that does not exist. A broker checks the permission before the member.
func (c *cluster) mayJoin(ctx context.Context, group string) bool {
	request := kmsg.NewPtrHeartbeatRequest()
	request.Group, request.MemberID, request.Generation = group, "sluice-doctor", -1
	response, err := request.RequestWith(ctx, c.client.Broker(int(c.broker)))
	switch {
	case err != nil:
		c.unchecked("group "+group, err)
	case errors.Is(kerr.ErrorForCode(response.ErrorCode), kerr.GroupAuthorizationFailed):
		c.report.Fault(fmt.Sprintf("group %s: this user lacks the Read permission", group), grant("Read", "--group "+group))
	default:
		return true
	}
	return false
}

func (c *cluster) checkGroup(ctx context.Context, r reader) {
	hasRun, err := c.hasRun(ctx, r.Consumer)
	if !c.keepsPosition(err) {
		return
	}
	var members []kadm.DescribedGroupMember
	if c.mayExist(ctx, r.Group) {
		described, err := kafka.DescribeGroup(ctx, c.client, r.Group)
		if err != nil {
			c.unchecked("group "+r.Group, err)
			return
		}
		members = described.Members
	}
	if !hasRun && len(members) == 0 {
		c.report.OK("group %s is new, so it begins at start_offset", r.Group)
		return
	}
	for _, member := range members {
		if rival := kafka.Rival(member, r.TransactionalID()); rival != "" {
			c.report.Fault(fmt.Sprintf("group %s has %s, which takes partitions from the job", r.Group, rival), "Stop that consumer, or give the job a consumer_group of its own.")
			break
		}
	}
	lag, known := c.checkOffsets(ctx, r.Group, r.readable)
	if known && (len(members) > 0 || c.standsStill(ctx, r.Group)) {
		c.report.OK("group %s has %s, and is %s behind", r.Group, cmdutil.Count(len(members), "member"), cmdutil.Count(int(lag), "offset"))
	}
}

// mayExist does not ask for the group's coordinator, which would make a new cluster create its offsets topic.
func (c *cluster) mayExist(ctx context.Context, group string) bool {
	listed, err := c.admin.ListGroups(ctx)
	_, exists := listed[group]
	return exists || err != nil
}

func (c *cluster) hasRun(ctx context.Context, consumer *kafka.Consumer) (bool, error) {
	if !c.mayExist(ctx, consumer.Group) {
		if remembered, err := consumer.IsRemembered(ctx, c.ID); err != nil || !remembered {
			return false, err
		}
	}
	return consumer.HasRun(ctx)
}

// watchOffsetsFor is a little longer than the interval at which Kafka's own clients commit by default.
const watchOffsetsFor = 6 * time.Second

// standsStill watches a group that has no members, unless Sluice has committed all its offsets. Flink, for one, commits
// to a group without joining it, so only its offsets show that it still runs.
func (c *cluster) standsStill(ctx context.Context, group string) bool {
	first, err := c.admin.FetchOffsets(ctx, group)
	foreign := false
	first.Each(func(o kadm.OffsetResponse) { foreign = foreign || !kafka.IsMarked(o.Metadata, c.ID) })
	period := watchOffsetsFor
	if deadline, ok := ctx.Deadline(); ok {
		period = min(period, time.Until(deadline)/2)
	}
	for began := time.Now(); err == nil && foreign && time.Since(began) < period; {
		time.Sleep(period / 20)
		var now kadm.OffsetResponses
		now, err = c.admin.FetchOffsets(ctx, group)
		moved := false
		now.Each(func(o kadm.OffsetResponse) {
			was, _ := first.Lookup(o.Topic, o.Partition)
			moved = moved || o.At != was.At && !kafka.IsMarked(o.Metadata, c.ID)
		})
		if moved {
			c.report.Fault(fmt.Sprintf("group %s has no members, but its offsets move: another job still commits to it, and both would write the same records", group),
				"Stop that job before you start this one, or give this one a consumer_group of its own.")
			return false
		}
	}
	if err != nil {
		c.unchecked("the offsets of group "+group, err)
	} else if foreign {
		c.report.Skip("another program has committed the offsets of group %s. They stood still for %s, which does not show a job that is idle or commits less often: make sure that it has stopped",
			group, period.Round(time.Second))
	}
	return err == nil
}

func (c *cluster) checkOffsets(ctx context.Context, group string, topics []string) (lag int64, known bool) {
	if len(topics) == 0 {
		return 0, false
	}
	// In this order, a job that is running cannot seem to be out of range.
	starts, startErr := c.admin.ListStartOffsets(ctx, topics...)
	committed, err := c.admin.FetchOffsets(ctx, group)
	ends, endErr := c.admin.ListEndOffsets(ctx, topics...)
	if err := cmp.Or(err, startErr, endErr, starts.Error(), ends.Error()); err != nil {
		c.unchecked("the offsets of group "+group, err)
		return 0, false
	}
	var before, past []string
	ends.Each(func(end kadm.ListedOffset) {
		start := starts[end.Topic][end.Partition].Offset
		at, has := committed.Lookup(end.Topic, end.Partition)
		switch partition := fmt.Sprintf("%s:%d", end.Topic, end.Partition); {
		case !has || at.At < 0:
		case at.At < start:
			before = append(before, fmt.Sprintf("%s (offsets %d to %d)", partition, at.At, start-1))
		case at.At > end.Offset:
			past = append(past, partition)
		}
		lag += max(end.Offset-max(at.At, start), 0)
	})
	slices.Sort(before)
	slices.Sort(past)
	if len(before) > 0 {
		c.report.Warn(fmt.Sprintf("records were deleted before group %s read them: %s", group, few(before)),
			"The job logs the loss and goes on. Raise the topics' retention.ms above the longest time for which it may be down.")
	}
	if len(past) > 0 {
		c.report.Fault(fmt.Sprintf("group %s is past the end of %s, so the topic was recreated or has lost records", group, few(past)),
			"Stop the job, and say where it goes on with `sluice cursor set CONFIG TOPIC:PARTITION:OFFSET`. `sluice cursor show CONFIG` lists the ends.")
	}
	return lag, len(past) == 0
}
