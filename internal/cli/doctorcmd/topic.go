package doctorcmd

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice/sluice/internal/cli/cmdutil"
	"github.com/sluice/sluice/internal/kafka"
)

func (c *cluster) describe(ctx context.Context, names ...string) []kafka.Topic {
	if len(names) == 0 {
		return nil
	}
	meta, err := kafka.ReadMetadata(ctx, c.client, names)
	if err == nil {
		err = meta.ReadSettings(ctx, c.client)
	}
	if err != nil {
		c.unchecked("topics "+few(names), err)
		return nil
	}
	return slices.SortedFunc(maps.Values(meta.Topics), func(a, b kafka.Topic) int { return cmp.Compare(a.Name, b.Name) })
}

// usable reports what keeps a job from reading or writing a topic, and says whether nothing does.
func (c *cluster) usable(role string, t kafka.Topic, operation kadm.ACLOperation) bool {
	verb := map[kadm.ACLOperation]string{kadm.OpRead: "Read", kadm.OpWrite: "Write"}[operation]
	offline := slices.IndexFunc(t.Partitions, func(p kmsg.MetadataResponseTopicPartition) bool { return p.Leader < 0 })
	switch {
	case t.Denies(operation):
		c.report.Fault(fmt.Sprintf("%s %s: this user lacks the %s permission", role, t.Name, verb), grant(verb, "--topic "+t.Name))
	case t.Missing():
		c.report.Fault(fmt.Sprintf("%s %s does not exist", role, t.Name),
			"Check its spelling, or create it: kafka-topics.sh --bootstrap-server BROKER --create --topic "+t.Name)
	case t.Err != nil:
		c.unchecked(role+" "+t.Name, t.Err)
	case offline >= 0:
		c.report.Fault(fmt.Sprintf("%s %s: partition %d has no leader", role, t.Name, t.Partitions[offline].Partition),
			fmt.Sprintf("Start one of the brokers that hold it: %v.", t.Partitions[offline].Replicas))
	default:
		return true
	}
	return false
}

// checkDurability looks at a topic that is written to. Once a commit has moved the source offsets on, a result that
// the cluster loses is lost for good.
func (c *cluster) checkDurability(t kafka.Topic) {
	if len(t.Partitions) == 0 {
		return
	}
	replicas, needed := len(t.Partitions[0].Replicas), t.Settings.Number("min.insync.replicas")
	short := slices.IndexFunc(t.Partitions, func(p kmsg.MetadataResponseTopicPartition) bool { return len(p.ISR) < needed })
	switch {
	case needed > replicas:
		c.report.Fault(fmt.Sprintf("topic %s has %s but min.insync.replicas=%d, so writes to it are refused or wait", t.Name, cmdutil.Count(replicas, "replica"), needed),
			"Add replicas, or run "+kafka.AlterCommand(t.Name, "min.insync.replicas="+strconv.Itoa(replicas)))
	case short >= 0:
		c.report.Fault(fmt.Sprintf("topic %s: partition %d has fewer than %d replicas in sync, so writes to it are refused", t.Name, t.Partitions[short].Partition, needed),
			fmt.Sprintf("Bring back the brokers that hold it: %v.", t.Partitions[short].Replicas))
	case replicas == 1 && c.brokers > 1:
		c.report.Warn(fmt.Sprintf("topic %s has one replica, so its committed records are lost with that broker's disk", t.Name),
			"Raise its replication factor with kafka-reassign-partitions.sh.")
	case replicas > 2 && needed == 1:
		c.report.Warn(fmt.Sprintf("topic %s has min.insync.replicas=1, so a record may commit while only one broker has it", t.Name), "Run "+kafka.AlterCommand(t.Name, "min.insync.replicas=2"))
	}
	if t.Settings["unclean.leader.election.enable"] == "true" {
		c.report.Warn(fmt.Sprintf("topic %s allows unclean leader elections, which discard committed records", t.Name), "Run "+kafka.AlterCommand(t.Name, "unclean.leader.election.enable=false"))
	}
}

// checkInternal looks at a topic that the brokers create at its first use, which fails if too few of them are up.
func (c *cluster) checkInternal(ctx context.Context, name, factorSetting, stakes string, broker kafka.Settings) {
	for _, t := range c.describe(ctx, name) {
		if factor := broker.Number(factorSetting); t.Missing() && factor > c.brokers {
			c.report.Fault(fmt.Sprintf("%s: the cluster has %s, and %s is %d", stakes, cmdutil.Count(c.brokers, "broker"), factorSetting, factor),
				fmt.Sprintf("Start more brokers, or set %s=%d on each and restart it.", factorSetting, c.brokers))
		}
		c.checkDurability(t) // it has no partitions to a user who may not see it, and need not
	}
}

// brokerSettings is nil without the DescribeConfigs grant on the cluster, which a job does not need.
func (c *cluster) brokerSettings(ctx context.Context) kafka.Settings {
	described, _ := c.admin.DescribeBrokerConfigs(ctx, c.broker)
	if len(described) != 1 || described[0].Err != nil {
		return nil
	}
	settings := kafka.Settings{}
	for _, config := range described[0].Configs {
		settings[config.Key] = config.MaybeValue()
	}
	return settings
}
