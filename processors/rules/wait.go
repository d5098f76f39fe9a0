package rules

import (
	"context"
	"iter"
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/plugin"
)

// wait holds messages at the gate, and gives those that are still wanted. Our inputs cancel a message's context at a
// rebalance or a stop, and will read it again. Failing it instead would make a failure of a record that no rule has seen.
func (p *processor) wait(ctx context.Context, messages service.MessageBatch) service.MessageBatch {
	for len(messages) > 0 {
		i := slices.IndexFunc(messages, plugin.IsOurs)
		if i < 0 {
			p.live.Wait(ctx, topicsOf(messages))
			return messages
		}
		watched := messages[i].Context()
		either, cancel := context.WithCancel(ctx)
		unwatch := context.AfterFunc(watched, cancel)
		p.live.Wait(either, topicsOf(messages))
		unwatch()
		cancel()
		if watched.Err() == nil {
			return messages
		}
		if plugin.PackOf(messages[i]) != nil { // a pack travels alone, and must reach the output even if it is empty
			return service.MessageBatch{plugin.Repack(messages[i], &plugin.Pack{})}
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
