package kafka

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// lookUpsPerCheck is about a second's worth, for a client that asks without a pause.
const lookUpsPerCheck = 100

// OnBrokerWrite implements a hook of the client.
func (p *producer) OnBrokerWrite(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, _ error) {
	if key == kmsg.Metadata.Int16() && p.started.Load() && p.lookUps.Add(1)%lookUpsPerCheck == 0 {
		go p.hangUpIfTargetDeleted()
	}
}

// hangUpIfTargetDeleted ends a client that would ask for a deleted topic a hundred times a second, for good. The next
// write then fails, and a new producer starts. To have the client forget the topic would reset its sequence numbers,
// and a broker that still had the topic could drop new records as repeats.
func (p *producer) hangUpIfTargetDeleted() {
	ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
	defer cancel()
	targets := []string{}
	for topic := range p.batchLimits.Range {
		if topic != "" { // The client asks for the limit of no topic, to check its settings.
			targets = append(targets, topic.(string))
		}
	}
	meta, err := ReadMetadata(ctx, p.client.Client, targets)
	if err != nil {
		return // The next check asks again.
	}
	for name, topic := range meta.Topics {
		if topic.Missing() {
			p.Log.Warnf("Target topic %s has been deleted, so the next write starts a new producer", p.topicForLog(name))
			p.client.hangUp()
			return
		}
	}
}
