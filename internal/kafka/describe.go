package kafka

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice/sluice/internal/txn"
)

const minBatchBytes = 512 // the client's least

func (p *producer) Describe(ctx context.Context, names []string, create bool) ([]txn.Topic, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	meta, err := readMetadata(ctx, p.client.Client, names)
	if err == nil && create {
		meta, err = p.createMissing(ctx, names, meta)
	}
	if err != nil {
		return nil, err
	}
	settings, err := p.settings(ctx, meta)
	if err != nil {
		return nil, err
	}
	topics := make([]txn.Topic, len(names))
	for i, name := range names {
		switch found := meta.topics[name]; {
		case found.missing():
			topics[i].Missing = true
		case found.denied() || found.unwritable:
			topics[i].Denied = true
		case found.err != nil:
			return nil, fmt.Errorf("topic %s: %w", name, found.err)
		default:
			topics[i] = p.topicOf(name, settings[name])
			if told, _ := p.limits.LoadOrStore(name, topics[i].MaxBytes); told != topics[i].MaxBytes {
				return nil, fmt.Errorf("max.message.bytes of topic %s has changed, which takes a new producer", name)
			}
		}
	}
	return topics, nil
}

// createMissing creates topics with the broker's defaults, and waits until they show.
func (p *producer) createMissing(ctx context.Context, names []string, meta metadata) (metadata, error) {
	var missing []string
	for name, topic := range meta.topics {
		if topic.missing() {
			missing = append(missing, name)
		}
	}
	if len(missing) == 0 {
		return meta, nil
	}
	created, err := kadm.NewClient(p.client.Client).CreateTopics(ctx, -1, -1, nil, missing...)
	if err != nil {
		return meta, err
	}
	err = retryOn(ctx, kerr.UnknownTopicOrPartition, func() error {
		if meta, err = readMetadata(ctx, p.client.Client, names); err != nil {
			return err
		}
		for name, outcome := range created {
			switch {
			case !meta.topics[name].missing():
			case outcome.Err == nil, errors.Is(outcome.Err, kerr.TopicAlreadyExists):
				return kerr.UnknownTopicOrPartition
			case errors.Is(outcome.Err, kerr.TopicAuthorizationFailed):
				meta.topics[name] = topicMetadata{err: outcome.Err}
			case kerr.IsRetriable(outcome.Err):
				return fmt.Errorf("creating topic %s: %w", name, outcome.Err)
			} // else it stays missing: its name collides with another, or a policy forbids it
		}
		return nil
	})
	return meta, err
}

// settings gives none for a topic that lacks the DescribeConfigs grant. What it refuses is then found by isolate.
func (p *producer) settings(ctx context.Context, meta metadata) (map[string]map[string]string, error) {
	request := kmsg.NewPtrDescribeConfigsRequest()
	for name, topic := range meta.topics {
		if topic.err == nil {
			request.Resources = append(request.Resources, kmsg.DescribeConfigsRequestResource{
				ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name,
				ConfigNames: []string{"max.message.bytes", "cleanup.policy", "message.timestamp.type", "message.timestamp.before.max.ms", "message.timestamp.after.max.ms"},
			})
		}
	}
	if len(request.Resources) == 0 {
		return nil, nil
	}
	response, err := request.RequestWith(ctx, p.client)
	if err != nil {
		return nil, err
	}
	settings := map[string]map[string]string{}
	for _, topic := range response.Resources {
		if err := kerr.ErrorForCode(topic.ErrorCode); kerr.IsRetriable(err) {
			return nil, fmt.Errorf("settings of topic %s: %w", topic.ResourceName, err)
		}
		settings[topic.ResourceName] = map[string]string{}
		for _, setting := range topic.Configs {
			if setting.Value != nil {
				settings[topic.ResourceName][setting.Name] = *setting.Value
			}
		}
	}
	return settings, nil
}

func (p *producer) topicOf(name string, settings map[string]string) txn.Topic {
	topic := txn.Topic{MaxBytes: p.guess(name), Guessed: true, Compacted: strings.Contains(settings["cleanup.policy"], "compact")}
	if limit, err := strconv.Atoi(settings["max.message.bytes"]); err == nil {
		topic.MaxBytes, topic.Guessed = limit, false
	}
	topic.MaxBytes = min(topic.MaxBytes, p.MaxBatchBytes)
	if settings["message.timestamp.type"] == "CreateTime" {
		topic.MaxAge, topic.MaxLead = bound(settings["message.timestamp.before.max.ms"]), bound(settings["message.timestamp.after.max.ms"])
	}
	return topic
}

// bound leaves the records near a limit on timestamps to the broker, whose clock is the one that counts.
func bound(millis string) time.Duration {
	const clockSkew = time.Minute
	ms, err := strconv.ParseInt(millis, 10, 64)
	if err != nil || ms > math.MaxInt64/2/int64(time.Millisecond) {
		return 0
	}
	return time.Duration(ms)*time.Millisecond + clockSkew
}

func (p *producer) batchBytes(topic string) int32 {
	limit, _ := p.limits.LoadOrStore(topic, txn.DefaultTopicBytes)
	return int32(max(limit.(int), minBatchBytes))
}

func (ps *Producers) guess(topic string) int {
	if limit, ok := ps.guesses.Load(topic); ok {
		return limit.(int)
	}
	return txn.DefaultTopicBytes
}

// guessLower follows a batch that was too large though each of its records fits.
func (ps *Producers) guessLower(topic string) {
	limit := max(ps.guess(topic)/2, minBatchBytes)
	ps.guesses.Store(topic, limit)
	ps.Log.Warnf("Topic %s refused a batch as too large. Unless its limit can be read (grant DescribeConfigs), it is taken to be %d bytes", topic, limit)
}
