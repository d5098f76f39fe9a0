package kafka

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice/sluice/internal/record"
)

// mark gives the text that is stored beside an offset, so that the offset is never applied to a later topic of the same
// name. It is a stored format.
func mark(cluster string, topicID [16]byte) string {
	return fmt.Sprintf("sluice %s %x", cluster, topicID)
}

// markedTopic gives the id in a mark. It gives false for a text that is no mark of this cluster.
func markedTopic(text, cluster string) (id [16]byte, ok bool) {
	digits, ok := strings.CutPrefix(text, "sluice "+cluster+" ")
	decoded, err := hex.DecodeString(digits)
	copy(id[:], decoded)
	return id, ok && err == nil
}

// IsMarked says whether Sluice has committed the offset that this text is stored beside.
func IsMarked(text, cluster string) bool {
	_, marked := markedTopic(text, cluster)
	return marked
}

// commitOffsets commits outside of a transaction. A member with no id stands for an empty group.
func commitOffsets(ctx context.Context, client *kgo.Client, m member, positions record.Positions) error {
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Group = m.group
	if m.id != "" {
		request.Generation, request.MemberID, request.InstanceID = m.generation, m.id, &m.instance
	}
	for name, partitions := range byTopic(positions) {
		topic := kmsg.OffsetCommitRequestTopic{Topic: name, TopicID: positions[partitions[0]].TopicID}
		for _, partition := range partitions {
			at := positions[partition]
			topic.Partitions = append(topic.Partitions, kmsg.OffsetCommitRequestTopicPartition{
				Partition: partition.Index, Offset: at.Offset, LeaderEpoch: at.LeaderEpoch, Metadata: new(mark(m.cluster, at.TopicID)),
			})
		}
		request.Topics = append(request.Topics, topic)
	}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return err
	}
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			err = cmp.Or(err, kerr.ErrorForCode(partition.ErrorCode))
		}
	}
	return err
}

// addOffsets adds offsets to the transaction, under the generation that their records were read in.
func (p *producer) addOffsets(ctx context.Context, m member, positions record.Positions) error {
	add := kmsg.NewPtrAddOffsetsToTxnRequest()
	add.TransactionalID, add.ProducerID, add.ProducerEpoch, add.Group = p.id, p.epoch.id, p.epoch.number, m.group
	// Either request is turned away for as long as the markers of the last transaction are being written.
	err := retryOn(ctx, kerr.ConcurrentTransactions, func() error {
		response, err := add.RequestWith(ctx, p.client)
		if err != nil {
			return err
		}
		return kerr.ErrorForCode(response.ErrorCode)
	})
	if err == nil {
		err = retryOn(ctx, kerr.ConcurrentTransactions, func() error { return p.sendOffsets(ctx, m, positions) })
	}
	if err != nil {
		return fmt.Errorf("offsets of group %s: %w", m.group, err)
	}
	return nil
}

func (p *producer) sendOffsets(ctx context.Context, m member, positions record.Positions) error {
	request := kmsg.NewPtrTxnOffsetCommitRequest()
	request.TransactionalID, request.ProducerID, request.ProducerEpoch = p.id, p.epoch.id, p.epoch.number
	request.Group, request.Generation, request.MemberID, request.InstanceID = m.group, m.generation, m.id, &m.instance
	for name, partitions := range byTopic(positions) {
		topic := kmsg.TxnOffsetCommitRequestTopic{Topic: name, TopicID: positions[partitions[0]].TopicID}
		for _, partition := range partitions {
			at := positions[partition]
			topic.Partitions = append(topic.Partitions, kmsg.TxnOffsetCommitRequestTopicPartition{
				Partition: partition.Index, Offset: at.Offset, LeaderEpoch: at.LeaderEpoch, Metadata: new(mark(m.cluster, at.TopicID)),
			})
		}
		request.Topics = append(request.Topics, topic)
	}
	response, err := request.RequestWith(ctx, p.client)
	if err != nil {
		return err
	}
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			err = cmp.Or(err, kerr.ErrorForCode(partition.ErrorCode))
		}
	}
	return err
}

func byTopic(positions record.Positions) map[string][]record.Partition {
	topics := map[string][]record.Partition{}
	for partition := range positions {
		topics[partition.Topic] = append(topics[partition.Topic], partition)
	}
	return topics
}

// committedTopics gives the topics in which a group has an offset. It works whatever protocol the group's members speak.
func committedTopics(ctx context.Context, client *kgo.Client, group string) (map[string]bool, error) {
	offsets, err := kadm.NewClient(client).FetchOffsets(ctx, group)
	if err = cmp.Or(err, offsets.Error()); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return nil, fmt.Errorf("reading the offsets of group %s: %w", group, err)
	}
	topics := map[string]bool{}
	offsets.Each(func(o kadm.OffsetResponse) {
		if o.At >= 0 {
			topics[o.Topic] = true
		}
	})
	return topics, nil
}

// fetchOffsets reads the committed offsets of some partitions. With stable, it fails with UNSTABLE_OFFSET_COMMIT while a
// transaction that may yet move one of them is open. An offset whose mark has no topic id is taken to be of the topic as it is now.
func fetchOffsets(ctx context.Context, client *kgo.Client, group string, partitions map[string][]int32, meta Metadata, stable bool) (record.Positions, error) {
	positions := record.Positions{}
	if len(partitions) == 0 { // The request would ask for all of them.
		return positions, nil
	}
	asked := kmsg.NewOffsetFetchRequestGroup()
	asked.Group = group
	for topic, indexes := range partitions {
		asked.Topics = append(asked.Topics, kmsg.OffsetFetchRequestGroupTopic{Topic: topic, TopicID: meta.Topics[topic].ID, Partitions: slices.Clone(indexes)})
	}
	request := kmsg.NewPtrOffsetFetchRequest()
	request.RequireStable, request.Groups = stable, []kmsg.OffsetFetchRequestGroup{asked}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	for _, answer := range response.Groups {
		err = cmp.Or(err, kerr.ErrorForCode(answer.ErrorCode))
		for _, topic := range answer.Topics {
			for _, p := range topic.Partitions {
				err = cmp.Or(err, kerr.ErrorForCode(p.ErrorCode))
				at := record.Position{Offset: p.Offset, LeaderEpoch: p.LeaderEpoch, TopicID: meta.Topics[topic.Topic].ID}
				if id, marked := markedTopic(*cmp.Or(p.Metadata, new("")), meta.Cluster); marked {
					at.TopicID = cmp.Or(id, at.TopicID)
				}
				positions[record.Partition{Topic: topic.Topic, Index: p.Partition}] = at
			}
		}
	}
	if err != nil {
		return nil, err
	}
	for topic, indexes := range partitions { // One that is left out must not pass for one that was never committed.
		for _, index := range indexes {
			if _, answered := positions[record.Partition{Topic: topic, Index: index}]; !answered {
				return nil, fmt.Errorf("the broker gave no answer for %s:%d", topic, index)
			}
		}
	}
	return positions, nil
}
