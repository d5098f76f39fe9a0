package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// This file creates and reads the compacted topics of one partition in which Sluice keeps its own state.

// segmentSizes are tried in order. Small is best, since only closed segments are compacted and a start reads the whole
// topic. But Confluent Cloud allows no less than 50 MiB, and MSK Serverless lets nobody set a size.
var segmentSizes = []string{"4194304", "52428800", ""}

// CreateCompacted creates such a topic, with the smallest segments that the cluster allows. A dry run only asks whether it could.
func CreateCompacted(ctx context.Context, client *kgo.Client, topic string, dryRun bool) (err error) {
	create := kadm.NewClient(client).CreateTopics
	if dryRun {
		create = kadm.NewClient(client).ValidateCreateTopics
	}
	for _, size := range segmentSizes {
		settings := map[string]*string{"cleanup.policy": new("compact")}
		if size != "" {
			settings["segment.bytes"] = &size
		}
		answers, requestErr := create(ctx, 1, -1, settings, topic)
		answer := answers[topic]
		switch {
		case requestErr != nil:
			return requestErr
		case answer.Err == nil, errors.Is(answer.Err, kerr.TopicAlreadyExists):
			return nil
		}
		err = answer.Err
		if answer.ErrMessage != "" {
			err = fmt.Errorf("%w (%s)", answer.Err, answer.ErrMessage)
		}
		if !isPermanent(err) || errors.Is(err, kerr.TopicAuthorizationFailed) {
			break
		}
	}
	return err
}

// isPermanent says whether a broker has answered with an error that it would give again.
func isPermanent(err error) bool {
	answer, answered := errors.AsType[*kerr.Error](err)
	return answered && !answer.Retriable
}

// ensureCompacted creates the topic if it is missing, and gives its metadata with its settings.
func ensureCompacted(ctx context.Context, client *kgo.Client, name string) (meta Metadata, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	err = retryOn(ctx, kerr.UnknownTopicOrPartition, func() error {
		if meta, err = ReadMetadata(ctx, client, []string{name}); err != nil {
			return err
		}
		if topic := meta.Topics[name]; !topic.Missing() {
			return cmp.Or(topic.Err, meta.ReadSettings(ctx, client))
		}
		return cmp.Or(CreateCompacted(ctx, client, name, false), error(kerr.UnknownTopicOrPartition))
	})
	return meta, err
}

// readCompacted gives the last committed value of each wanted key, and the offset at which the topic ends.
func readCompacted(ctx context.Context, client *kgo.Client, topic string, wanted func(key string) bool) (values map[string][]byte, end int64, err error) {
	peeker := peekerOn(client)
	logs, err := peeker.settledLogs(ctx, topic)
	if err != nil {
		return nil, 0, err
	}
	values, log := map[string][]byte{}, logs[0]
	for from := log.start; from < log.end; {
		var records []*kgo.Record
		if records, from, err = peeker.readSome(ctx, log, from, log.end); err != nil {
			return nil, 0, err
		}
		for _, r := range records {
			if r.Value == nil {
				delete(values, string(r.Key))
			} else if wanted(string(r.Key)) {
				values[string(r.Key)] = r.Value
			}
		}
	}
	return values, log.end, nil
}
