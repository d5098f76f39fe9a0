package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// topic is what the cluster says of one.
type topic struct {
	name       string
	err        error
	partitions []kmsg.MetadataResponseTopicPartition
	allowed    []kadm.ACLOperation // empty if the broker does not say
	settings   settings            // nil without the DescribeConfigs grant
}

type settings map[string]string

func (s settings) number(name string) int {
	n, _ := strconv.Atoi(s[name])
	return n
}

func settingsOf(resource kadm.ResourceConfig) settings {
	if resource.Err != nil {
		return nil
	}
	s := settings{}
	for _, config := range resource.Configs {
		s[config.Key] = config.MaybeValue()
	}
	return s
}

func (t topic) missing() bool   { return errors.Is(t.err, kerr.UnknownTopicOrPartition) }
func (t topic) compacted() bool { return strings.Contains(t.settings["cleanup.policy"], "compact") }

func (t topic) denies(operation kadm.ACLOperation) bool {
	return errors.Is(t.err, kerr.TopicAuthorizationFailed) || len(t.allowed) > 0 && !slices.Contains(t.allowed, operation)
}

// describe sends its own request, since kadm gives up on all topics when one is forbidden.
func (c *Cluster) describe(ctx context.Context, names ...string) []topic {
	if len(names) == 0 {
		return nil
	}
	request := kmsg.NewPtrMetadataRequest()
	request.IncludeTopicAuthorizedOperations = true
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	meta, err := request.RequestWith(ctx, c.client)
	if err != nil {
		c.unchecked("topics "+few(names), err)
		return nil
	}
	var topics []topic
	for _, t := range meta.Topics {
		found := topic{name: *t.Topic, err: kerr.ErrorForCode(t.ErrorCode), partitions: t.Partitions, allowed: kadm.DecodeACLOperations(t.AuthorizedOperations)}
		if found.err == nil {
			if described, _ := c.admin.DescribeTopicConfigs(ctx, found.name); len(described) == 1 {
				found.settings = settingsOf(described[0])
			}
		}
		topics = append(topics, found)
	}
	slices.SortFunc(topics, func(a, b topic) int { return cmp.Compare(a.name, b.name) })
	return topics
}

// usable reports what keeps a job from reading or writing a topic, and says whether nothing does.
func (c *Cluster) usable(role string, t topic, operation kadm.ACLOperation) bool {
	verb := map[kadm.ACLOperation]string{kadm.OpRead: "Read", kadm.OpWrite: "Write"}[operation]
	offline := slices.IndexFunc(t.partitions, func(p kmsg.MetadataResponseTopicPartition) bool { return p.Leader < 0 })
	switch {
	case t.denies(operation):
		c.report.Fault(fmt.Sprintf("%s %s: this user lacks the %s permission", role, t.name, verb), grant(verb, "--topic "+t.name))
	case t.missing():
		c.report.Fault(fmt.Sprintf("%s %s does not exist", role, t.name),
			"Check its spelling, or create it: kafka-topics.sh --bootstrap-server BROKER --create --topic "+t.name)
	case t.err != nil:
		c.unchecked(role+" "+t.name, t.err)
	case offline >= 0:
		c.report.Fault(fmt.Sprintf("%s %s: partition %d has no leader", role, t.name, t.partitions[offline].Partition),
			fmt.Sprintf("Start one of the brokers that hold it: %v.", t.partitions[offline].Replicas))
	default:
		return true
	}
	return false
}

// checkDurability looks at a topic that is written to. Once a commit has moved the source offsets on, a result that
// the cluster loses is lost for good.
func (c *Cluster) checkDurability(t topic) {
	if len(t.partitions) == 0 {
		return
	}
	replicas, needed := len(t.partitions[0].Replicas), t.settings.number("min.insync.replicas")
	short := slices.IndexFunc(t.partitions, func(p kmsg.MetadataResponseTopicPartition) bool { return len(p.ISR) < needed })
	switch {
	case needed > replicas:
		c.report.Fault(fmt.Sprintf("topic %s has %s but min.insync.replicas=%d, so writes to it are refused or wait", t.name, plural(replicas, "replica"), needed),
			"Add replicas, or run "+alter(t.name, "min.insync.replicas="+strconv.Itoa(replicas)))
	case short >= 0:
		c.report.Fault(fmt.Sprintf("topic %s: partition %d has fewer than %d replicas in sync, so writes to it are refused", t.name, t.partitions[short].Partition, needed),
			fmt.Sprintf("Bring back the brokers that hold it: %v.", t.partitions[short].Replicas))
	case replicas == 1 && c.brokers > 1:
		c.report.Warn(fmt.Sprintf("topic %s has one replica, so its committed records are lost with that broker's disk", t.name),
			"Raise its replication factor with kafka-reassign-partitions.sh.")
	case replicas > 2 && needed == 1:
		c.report.Warn(fmt.Sprintf("topic %s has min.insync.replicas=1, so a record may commit while only one broker has it", t.name), "Run "+alter(t.name, "min.insync.replicas=2"))
	}
	if t.settings["unclean.leader.election.enable"] == "true" {
		c.report.Warn(fmt.Sprintf("topic %s allows unclean leader elections, which discard committed records", t.name), "Run "+alter(t.name, "unclean.leader.election.enable=false"))
	}
}

// checkInternal looks at a topic that the brokers create at its first use, which fails if too few of them are up.
func (c *Cluster) checkInternal(ctx context.Context, name, factorSetting, stakes string, broker settings) {
	for _, t := range c.describe(ctx, name) {
		if factor := broker.number(factorSetting); t.missing() && factor > c.brokers {
			c.report.Fault(fmt.Sprintf("%s: the cluster has %s, and %s is %d", stakes, plural(c.brokers, "broker"), factorSetting, factor),
				fmt.Sprintf("Start more brokers, or set %s=%d on each and restart it.", factorSetting, c.brokers))
		}
		c.checkDurability(t) // it has no partitions to a user who may not see it, and need not
	}
}

// brokerSettings is nil without the DescribeConfigs grant on the cluster, which a job does not need.
func (c *Cluster) brokerSettings(ctx context.Context) settings {
	if described, _ := c.admin.DescribeBrokerConfigs(ctx, c.broker); len(described) == 1 {
		return settingsOf(described[0])
	}
	return nil
}
