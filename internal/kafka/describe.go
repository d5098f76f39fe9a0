package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
)

// describe gives the limits of each of the topics. With create, it first creates those that are missing. Where the
// settings of a topic are hidden, what it rejects is found by isolate.
func (p *producer) describe(ctx context.Context, names []string, create bool, takesLetters map[string]bool) ([]limits, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	meta, err := ReadMetadata(ctx, p.client.Client, names)
	if err == nil && create {
		meta, err = p.createMissing(ctx, names, meta)
	}
	if err == nil {
		err = meta.ReadSettings(ctx, p.client.Client)
	}
	if err != nil {
		return nil, err
	}
	found := make([]limits, len(names))
	for i, name := range names {
		switch topic := meta.Topics[name]; {
		case topic.Missing():
			found[i].missing = true
		case topic.Denies(kadm.OpWrite):
			found[i].denied = true
		case topic.Err != nil:
			return nil, fmt.Errorf("topic %s: %w", p.topicForLog(name), topic.Err)
		default:
			found[i] = p.limitsOf(topic)
			if err := p.setBatchLimit(name, found[i].maxBytes, takesLetters[name]); err != nil {
				return nil, err
			}
		}
	}
	return found, nil
}

func (p *producer) setBatchLimit(topic string, maxBytes int, takesLetters bool) error {
	clientLimit := maxBytes
	if takesLetters {
		if p.letterTopic(topic) == nil {
			p.letterTopics = append(p.letterTopics, &letterTopic{name: topic})
		}
		p.letterTopic(topic).maxBytes, clientLimit = maxBytes, MaxRecordBytes
	}
	if told, _ := p.batchLimits.LoadOrStore(topic, clientLimit); told != clientLimit {
		return fmt.Errorf("max.message.bytes of topic %s has changed, which takes a new producer", p.topicForLog(topic))
	}
	return nil
}

// createMissing creates topics with the broker's defaults, and waits until they show.
func (p *producer) createMissing(ctx context.Context, names []string, meta Metadata) (Metadata, error) {
	var missing []string
	for name, topic := range meta.Topics {
		if topic.Missing() {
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
		if meta, err = ReadMetadata(ctx, p.client.Client, names); err != nil {
			return err
		}
		for name, outcome := range created {
			switch {
			case !meta.Topics[name].Missing():
			case outcome.Err == nil, errors.Is(outcome.Err, kerr.TopicAlreadyExists):
				return kerr.UnknownTopicOrPartition
			case errors.Is(outcome.Err, kerr.TopicAuthorizationFailed):
				meta.Topics[name] = Topic{Err: outcome.Err}
			case errors.Is(outcome.Err, kerr.InvalidTopicException), errors.Is(outcome.Err, kerr.PolicyViolation):
				// It stays missing: its name collides with another, or a policy forbids it.
			default: // The cluster is at fault, as when too few brokers are up, so no record fails.
				return fmt.Errorf("creating topic %s: %w", p.topicForLog(name), outcome.Err)
			}
		}
		return nil
	})
	return meta, err
}

func (p *producer) batchBytes(topic string) int32 {
	limit, _ := p.batchLimits.LoadOrStore(topic, defaultTopicBytes)
	return int32(max(limit.(int), minBatchBytes))
}
