package rules

import (
	"context"
	"iter"
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/plugin"
)

// wait gives the messages that are to pass the rules now. It hands those of a topic that waits for a rule back to their
// input. Only where that cannot take them back does such a topic hold the thread.
func (p *processor) wait(ctx context.Context, messages service.MessageBatch) service.MessageBatch {
	if !p.mayPostpone || slices.ContainsFunc(messages, func(msg *service.Message) bool { return !plugin.CanSetAside(msg) }) {
		return p.waitFor(ctx, messages, topicsOf)
	}
	messages = p.waitFor(ctx, messages, noTopics)
	awaitsRule := func(msg *service.Message) bool {
		for topic := range topicsOf(service.MessageBatch{msg}) {
			if p.live.AwaitsRule(topic) {
				plugin.SetAside(msg)
				return true
			}
		}
		return false
	}
	if len(messages) > 0 && plugin.PackOf(messages[0]) != nil && awaitsRule(messages[0]) {
		return emptied(messages[0])
	}
	return slices.DeleteFunc(slices.Clone(messages), awaitsRule)
}

func noTopics(service.MessageBatch) iter.Seq[string] { return slices.Values([]string{}) }

// emptied is for a pack, which travels alone, and must reach the output even if it is empty.
func emptied(pack *service.Message) service.MessageBatch {
	return service.MessageBatch{plugin.Repack(pack, &plugin.Pack{})}
}

// waitFor holds messages at the gate, and gives those that are still wanted. Our inputs cancel a message's context at a
// rebalance or a stop, and will read it again. Failing it instead would make a failure of a record that no rule has seen.
func (p *processor) waitFor(ctx context.Context, messages service.MessageBatch, topics func(service.MessageBatch) iter.Seq[string]) service.MessageBatch {
	for len(messages) > 0 {
		i := slices.IndexFunc(messages, plugin.IsOurs)
		if i < 0 {
			p.live.Wait(ctx, topics(messages))
			return messages
		}
		watched := messages[i].Context()
		either, cancel := context.WithCancel(ctx)
		unwatch := context.AfterFunc(watched, cancel)
		p.live.Wait(either, topics(messages))
		unwatch()
		cancel()
		if watched.Err() == nil {
			return messages
		}
		if plugin.PackOf(messages[i]) != nil {
			return emptied(messages[i])
		}
		// Batching on the input may have joined messages that are given up with others.
		messages = slices.DeleteFunc(slices.Clone(messages), func(msg *service.Message) bool {
			return msg.Context().Err() != nil && plugin.IsOurs(msg)
		})
	}
	return nil
}

// topicsOf yields the topic of each run of records that the rules are to see.
func topicsOf(messages service.MessageBatch) iter.Seq[string] {
	return func(yield func(string) bool) {
		var last string
		first := true
		next := func(topic string) bool {
			repeated := !first && topic == last
			first, last = false, topic
			return repeated || yield(topic)
		}
		for _, msg := range messages {
			if msg.GetError() != nil {
				continue
			}
			pack := plugin.PackOf(msg)
			if pack == nil {
				if !next(plugin.Topic(msg)) {
					return
				}
				continue
			}
			for i := range pack.Records {
				if rec := &pack.Records[i]; rec.Err == nil && !next(rec.Original.Topic) {
					return
				}
			}
		}
	}
}
