package doctorcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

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
		c.checkGroup(ctx, r.Group, r.readable)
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

func (c *cluster) checkGroup(ctx context.Context, group string, topics []string) {
	// To ask for a group's coordinator would make a new cluster create its offsets topic.
	listed, err := c.admin.ListGroups(ctx)
	if _, exists := listed[group]; !exists && err == nil {
		c.report.OK("group %s is new, so it begins at start_offset", group)
		return
	}
	described, err := c.admin.DescribeGroups(ctx, group)
	if err := cmp.Or(err, described.Error()); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		c.unchecked("group "+group, err)
		return
	}
	members := described[group].Members
	// Every replica of Sluice has an instance id, its own or a random one.
	if i := slices.IndexFunc(members, func(m kadm.DescribedGroupMember) bool { return m.InstanceID == nil }); i >= 0 {
		c.report.Fault(fmt.Sprintf("group %s has a member that is not Sluice: client %q at %s, which takes partitions from the job", group, members[i].ClientID, members[i].ClientHost),
			"Stop that consumer, or give the job a consumer_group of its own.")
	}
	if lag, known := c.checkOffsets(ctx, group, topics); known {
		c.report.OK("group %s has %s, and is %s behind", group, cmdutil.Count(len(members), "member"), cmdutil.Count(int(lag), "offset"))
	}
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
			fmt.Sprintf("To read what is there, stop the job and run kafka-consumer-groups.sh --bootstrap-server BROKER --group %s "+
				"--reset-offsets --to-earliest --execute --topic %s", group, past[0]))
	}
	return lag, len(past) == 0
}
