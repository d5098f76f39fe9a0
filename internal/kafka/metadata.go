package kafka

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// metadata is what a broker says of its cluster and some topics.
type metadata struct {
	cluster string
	topics  map[string]topicMetadata
}

type topicMetadata struct {
	id         [16]byte // changes when the topic is recreated
	partitions int
	unwritable bool // as far as ACLs go
	err        error
}

func (t topicMetadata) missing() bool { return errors.Is(t.err, kerr.UnknownTopicOrPartition) }
func (t topicMetadata) denied() bool  { return errors.Is(t.err, kerr.TopicAuthorizationFailed) }

// readMetadata asks for every topic if topics is nil. Unlike kadm, it uses no cache, and one forbidden topic does
// not fail the rest.
func readMetadata(ctx context.Context, client *kgo.Client, topics []string) (metadata, error) {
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
		return metadata{}, err
	}
	m := metadata{topics: make(map[string]topicMetadata, len(response.Topics))}
	if response.ClusterID != nil {
		m.cluster = *response.ClusterID
	}
	for _, t := range response.Topics {
		if t.Topic != nil {
			unwritable := t.AuthorizedOperations > 0 && t.AuthorizedOperations&(1<<kmsg.ACLOperationWrite) == 0
			m.topics[*t.Topic] = topicMetadata{t.TopicID, len(t.Partitions), unwritable, kerr.ErrorForCode(t.ErrorCode)}
		}
	}
	return m, nil
}
