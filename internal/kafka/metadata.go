package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Metadata is what a broker says of its cluster and some topics.
type Metadata struct {
	Cluster string
	Topics  map[string]Topic
}

func (m Metadata) partitions() map[string][]int32 {
	indexes := map[string][]int32{}
	for name, topic := range m.Topics {
		for _, partition := range topic.Partitions {
			indexes[name] = append(indexes[name], partition.Partition)
		}
	}
	return indexes
}

// Topic is what a broker says of one topic.
type Topic struct {
	Name       string
	ID         [16]byte // changes when the topic is recreated
	Partitions []kmsg.MetadataResponseTopicPartition
	Settings   Settings // nil until ReadSettings, and without the DescribeConfigs grant
	Err        error

	allowed []kadm.ACLOperation // empty if the broker does not say
}

// Settings are those of a topic or a broker, by name.
type Settings map[string]string

// Number gives a setting that is a number, and 0 for one that is not known.
func (s Settings) Number(name string) int {
	n, _ := strconv.Atoi(s[name])
	return n
}

// sameTopic says whether two ids may be those of one topic. A broker that is too old to know ids gives a zero, which
// proves nothing.
func sameTopic(a, b [16]byte) bool { return a == b || a == [16]byte{} || b == [16]byte{} }

// Missing says whether the topic does not exist.
func (t Topic) Missing() bool { return errors.Is(t.Err, kerr.UnknownTopicOrPartition) }

// Compacted says whether the topic is known to keep only the last record of each key.
func (t Topic) Compacted() bool { return strings.Contains(t.Settings["cleanup.policy"], "compact") }

func (t Topic) policyHidden() bool { return t.Settings["cleanup.policy"] == "" }

// Denies says whether the topic's ACLs are known to forbid an operation.
func (t Topic) Denies(operation kadm.ACLOperation) bool {
	return errors.Is(t.Err, kerr.TopicAuthorizationFailed) || len(t.allowed) > 0 && !slices.Contains(t.allowed, operation)
}

// ReadMetadata asks for every topic if topics is nil. Unlike kadm, it uses no cache, and one forbidden topic does
// not fail the rest.
func ReadMetadata(ctx context.Context, client *kgo.Client, topics []string) (Metadata, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.IncludeTopicAuthorizedOperations = topics != nil
	if topics != nil {
		request.Topics = make([]kmsg.MetadataRequestTopic, len(topics))
	}
	for i := range topics {
		request.Topics[i].Topic = &topics[i]
	}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return Metadata{}, err
	}
	m := Metadata{Topics: make(map[string]Topic, len(response.Topics))}
	if response.ClusterID != nil {
		m.Cluster = *response.ClusterID
	}
	for _, t := range response.Topics {
		if t.Topic != nil {
			m.Topics[*t.Topic] = Topic{
				Name: *t.Topic, ID: t.TopicID, Partitions: t.Partitions, Err: kerr.ErrorForCode(t.ErrorCode),
				allowed: kadm.DecodeACLOperations(t.AuthorizedOperations),
			}
		}
	}
	return m, nil
}

// ReadSettings fills in the settings of the topics that exist, where this user may see them.
func (m Metadata) ReadSettings(ctx context.Context, client *kgo.Client) error {
	request := kmsg.NewPtrDescribeConfigsRequest()
	for name, topic := range m.Topics {
		if topic.Err == nil {
			request.Resources = append(request.Resources, kmsg.DescribeConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name})
		}
	}
	if len(request.Resources) == 0 {
		return nil
	}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return err
	}
	for _, described := range response.Resources {
		topic := m.Topics[described.ResourceName]
		if err := kerr.ErrorForCode(described.ErrorCode); kerr.IsRetriable(err) {
			return fmt.Errorf("settings of topic %s: %w", topic.Name, err)
		} else if err != nil {
			continue
		}
		topic.Settings = Settings{}
		for _, setting := range described.Configs {
			if setting.Value != nil {
				topic.Settings[setting.Name] = *setting.Value
			}
		}
		m.Topics[topic.Name] = topic
	}
	return nil
}
