package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice/sluice/internal/record"
)

// Peeker reads committed records without a group, so it moves no offset and disturbs no consumer.
type Peeker struct {
	client *kgo.Client
	admin  *kadm.Client
}

// NewPeeker connects at its first use.
func NewPeeker(conn Connection) (*Peeker, error) {
	client, err := kgo.NewClient(conn.Options()...)
	if err != nil {
		return nil, err
	}
	return peekerOn(client), nil
}

func peekerOn(client *kgo.Client) *Peeker { return &Peeker{client, kadm.NewClient(client)} }

// Close ends the connections.
func (p *Peeker) Close() { p.client.Close() }

// Topics lists the cluster's topics.
func (p *Peeker) Topics(ctx context.Context) ([]string, error) {
	topics, err := p.admin.ListTopics(ctx)
	return topics.Names(), err
}

// At gives the committed record at an offset.
func (p *Peeker) At(ctx context.Context, topic string, partition int32, offset int64) (*kgo.Record, error) {
	log, err := p.log(ctx, topic, partition)
	if err != nil {
		return nil, err
	}
	if offset < log.start || offset >= log.end {
		return nil, fmt.Errorf("%s:%d has no offset %d: its committed records start at %d and end before %d", topic, partition, offset, log.start, log.end)
	}
	var found *kgo.Record
	if err := p.scan(ctx, log, offset, offset+1, func(r *kgo.Record) { found = r }); err != nil {
		return nil, err
	}
	if found == nil {
		return nil, fmt.Errorf("%s:%d:%d is not a committed record: it was aborted or compacted away, or marks the end of a transaction", topic, partition, offset)
	}
	return record.Detach(found), nil
}

// partitionLog is a partition whose committed records lie at start and after, and before end.
type partitionLog struct {
	kadm.PartitionDetail
	topicID    kadm.TopicID
	start, end int64
	// everyOffset has a fetch give aborted records and the markers of transactions too.
	everyOffset bool
}

func (p *Peeker) log(ctx context.Context, topic string, partition int32) (partitionLog, error) {
	logs, err := p.logs(ctx, topic)
	if err != nil {
		return partitionLog{}, err
	}
	if partition < 0 || int(partition) >= len(logs) {
		return partitionLog{}, fmt.Errorf("topic %q has no partition %d: its last is %d", topic, partition, len(logs)-1)
	}
	return logs[partition], nil
}

func (p *Peeker) logs(ctx context.Context, topic string) ([]partitionLog, error) {
	topics, err := p.admin.ListTopics(ctx, topic)
	if err = cmp.Or(err, topics.Error()); err != nil {
		return nil, fmt.Errorf("topic %q: %w", topic, err)
	}
	starts, startErr := p.admin.ListStartOffsets(ctx, topic)
	ends, endErr := p.admin.ListCommittedOffsets(ctx, topic)
	if err := cmp.Or(startErr, endErr, starts.Error(), ends.Error()); err != nil {
		return nil, fmt.Errorf("offsets of topic %q: %w", topic, err)
	}
	var logs []partitionLog
	for _, partition := range topics[topic].Partitions.Sorted() {
		id := partition.Partition
		logs = append(logs, partitionLog{PartitionDetail: partition, topicID: topics[topic].ID, start: starts[topic][id].Offset, end: ends[topic][id].Offset})
	}
	return logs, nil
}

// settledLogs waits for the transactions that are open now, so that the logs hold all that has been committed.
func (p *Peeker) settledLogs(ctx context.Context, topic string) (logs []partitionLog, err error) {
	written, err := p.admin.ListEndOffsets(ctx, topic)
	if err = cmp.Or(err, written.Error()); err != nil {
		return nil, fmt.Errorf("offsets of topic %q: %w", topic, err)
	}
	errOpen := errors.New("a transaction is open")
	err = retryOn(ctx, errOpen, func() error {
		logs, err = p.logs(ctx, topic)
		if slices.ContainsFunc(logs, func(log partitionLog) bool { return log.end < written[topic][log.Partition].Offset }) {
			return errOpen
		}
		return err
	})
	return logs, err
}

// scan shows visit each committed record in a range. It holds only one fetch at a time.
func (p *Peeker) scan(ctx context.Context, log partitionLog, from, end int64, visit func(*kgo.Record)) (err error) {
	for from < end && err == nil {
		var some []*kgo.Record
		some, from, err = p.readSome(ctx, log, from, end)
		for _, r := range some {
			visit(r)
		}
	}
	return err
}

// readSome sends its own fetch: a consumer cannot tell that it has reached an end that lies behind aborted records.
func (p *Peeker) readSome(ctx context.Context, log partitionLog, from, end int64) (_ []*kgo.Record, next int64, _ error) {
	fetched, next, err := p.fetch(ctx, log, from)
	if err != nil {
		return nil, from, fmt.Errorf("read %s:%d:%d: %w", log.Topic, log.Partition, from, err)
	}
	if next <= from {
		return nil, from, fmt.Errorf("read %s:%d:%d: the broker sent nothing", log.Topic, log.Partition, from)
	}
	return slices.DeleteFunc(fetched, func(r *kgo.Record) bool { return r.Offset >= end }), min(next, end), nil
}

func (p *Peeker) fetch(ctx context.Context, log partitionLog, from int64) (_ []*kgo.Record, next int64, _ error) {
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.Partition, partition.FetchOffset, partition.PartitionMaxBytes = log.Partition, from, fetchBytes
	request := kmsg.NewPtrFetchRequest()
	request.IsolationLevel = 1                        // read_committed
	request.MinBytes, request.MaxWaitMillis = 1, 5000 // for tiered storage
	request.Topics = []kmsg.FetchRequestTopic{{Topic: log.Topic, TopicID: log.topicID, Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
	response, err := request.RequestWith(ctx, p.client.Broker(int(log.Leader)))
	if err != nil {
		return nil, 0, err
	}
	if len(response.Topics) == 0 || len(response.Topics[0].Partitions) == 0 {
		return nil, 0, cmp.Or(kerr.ErrorForCode(response.ErrorCode), error(kerr.UnknownTopicOrPartition))
	}
	options := kgo.ProcessFetchPartitionOpts{Offset: from, IsolationLevel: kgo.ReadCommitted(), Topic: log.Topic, Partition: log.Partition}
	if log.everyOffset {
		options.IsolationLevel, options.KeepControlRecords = kgo.ReadUncommitted(), true
	}
	fetched, next := kgo.ProcessFetchPartition(options, &response.Topics[0].Partitions[0], newFetchBudget(), nil)
	if errors.Is(fetched.Err, errOverBudget) { // Aborted records have used it up, and next is past them.
		fetched.Err = nil
	}
	for _, r := range fetched.Records {
		mendTimestamp(r)
	}
	return fetched.Records, next, fetched.Err
}
