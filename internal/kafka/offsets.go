package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice/sluice/internal/txn"
)

// commitOffsets commits outside of a transaction. A member with no ID stands for an empty group.
func commitOffsets(ctx context.Context, client *kgo.Client, progress txn.Progress) error {
	member := progress.Member
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Group = member.Group
	if member.ID != "" {
		request.Generation, request.MemberID, request.InstanceID = member.Generation, member.ID, &member.Instance
	}
	for _, offsets := range byTopic(progress.Offsets) {
		topic := kmsg.OffsetCommitRequestTopic{Topic: offsets[0].Topic, TopicID: offsets[0].TopicID}
		for _, o := range offsets {
			topic.Partitions = append(topic.Partitions, kmsg.OffsetCommitRequestTopicPartition{
				Partition: o.Partition, Offset: o.Offset, LeaderEpoch: o.LeaderEpoch, Metadata: &o.Metadata,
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

// sendOffsets adds offsets to a transaction, under the generation that their records were read in.
func (p *producer) sendOffsets(ctx context.Context, progress *txn.Progress) error {
	member := progress.Member
	add := kmsg.NewPtrAddOffsetsToTxnRequest()
	add.TransactionalID, add.ProducerID, add.ProducerEpoch, add.Group = p.id, p.epoch.id, p.epoch.number, member.Group
	err := whileConcurrent(ctx, func() error {
		response, err := add.RequestWith(ctx, p.client)
		if err != nil {
			return err
		}
		return kerr.ErrorForCode(response.ErrorCode)
	})
	if err != nil {
		return err
	}
	request := kmsg.NewPtrTxnOffsetCommitRequest()
	request.TransactionalID, request.ProducerID, request.ProducerEpoch = p.id, p.epoch.id, p.epoch.number
	request.Group, request.Generation, request.MemberID, request.InstanceID = member.Group, member.Generation, member.ID, &member.Instance
	for _, offsets := range byTopic(progress.Offsets) {
		topic := kmsg.TxnOffsetCommitRequestTopic{Topic: offsets[0].Topic, TopicID: offsets[0].TopicID}
		for _, o := range offsets {
			topic.Partitions = append(topic.Partitions, kmsg.TxnOffsetCommitRequestTopicPartition{
				Partition: o.Partition, Offset: o.Offset, LeaderEpoch: o.LeaderEpoch, Metadata: &o.Metadata,
			})
		}
		request.Topics = append(request.Topics, topic)
	}
	return whileConcurrent(ctx, func() error {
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
	})
}

// whileConcurrent repeats a request that was turned away because the last transaction's markers are being written.
func whileConcurrent(ctx context.Context, request func() error) error {
	return retryOn(ctx, kerr.ConcurrentTransactions, request)
}

// retryOn repeats try, at first after a millisecond, for as long as it fails with passing.
func retryOn(ctx context.Context, passing error, try func() error) error {
	pauses := &backoff.ExponentialBackOff{InitialInterval: time.Millisecond, Multiplier: 1.5, MaxInterval: 250 * time.Millisecond}
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := try()
		if err != nil && !errors.Is(err, passing) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0))
	return err
}

func byTopic(offsets []txn.Offset) map[string][]txn.Offset {
	topics := map[string][]txn.Offset{}
	for _, o := range offsets {
		topics[o.Topic] = append(topics[o.Topic], o)
	}
	return topics
}

// stableOffsets reads the committed offsets of some partitions. While a transaction that may yet move one of them
// is open, it fails with UNSTABLE_OFFSET_COMMIT.
func stableOffsets(ctx context.Context, client *kgo.Client, group string, partitions map[string][]int32, meta metadata) (map[txn.Lane]txn.Offset, error) {
	offsets := map[txn.Lane]txn.Offset{}
	if len(partitions) == 0 { // which would ask for all
		return offsets, nil
	}
	asked := kmsg.NewOffsetFetchRequestGroup()
	asked.Group = group
	for topic, ids := range partitions {
		asked.Topics = append(asked.Topics, kmsg.OffsetFetchRequestGroupTopic{Topic: topic, TopicID: meta.topics[topic].id, Partitions: slices.Clone(ids)})
	}
	request := kmsg.NewPtrOffsetFetchRequest()
	request.RequireStable, request.Groups = true, []kmsg.OffsetFetchRequestGroup{asked}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	for _, answer := range response.Groups {
		err = cmp.Or(err, kerr.ErrorForCode(answer.ErrorCode))
		for _, topic := range answer.Topics {
			for _, p := range topic.Partitions {
				err = cmp.Or(err, kerr.ErrorForCode(p.ErrorCode))
				o := txn.Offset{Lane: txn.Lane{Topic: topic.Topic, Partition: p.Partition}, Position: txn.Position{Offset: p.Offset, LeaderEpoch: p.LeaderEpoch}}
				if p.Metadata != nil {
					o.Metadata = *p.Metadata
				}
				offsets[o.Lane] = o
			}
		}
	}
	if err != nil {
		return nil, err
	}
	for topic, ids := range partitions { // one left out must not pass for one that was never committed
		for _, id := range ids {
			if _, answered := offsets[txn.Lane{Topic: topic, Partition: id}]; !answered {
				return nil, fmt.Errorf("the broker gave no answer for %s:%d", topic, id)
			}
		}
	}
	return offsets, nil
}
