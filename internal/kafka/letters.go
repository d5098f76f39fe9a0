package kafka

import (
	"context"
	"hash/maphash"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice/sluice/internal/record"
)

const (
	// LetterRoom is by how many bytes a dead-letter topic's max.message.bytes must exceed that of the sources.
	LetterRoom = 2000
	// MaxRecordBytes is the most that the client writes in one record batch, before compression.
	MaxRecordBytes = 96 << 20

	batchHeaderBytes = 61
)

// letterTopic is a topic that takes dead letters. A broker measures a batch after compression and the client before, so
// a source may hold a record that the client would not write again. The client is therefore told no limit for this
// topic, and the producer ends its batches.
type letterTopic struct {
	name     string
	maxBytes int
	buffered int // bytes since the last flush, which may all be in one batch
}

// offer hands an entry to the client, which calls promise with the outcome.
func (p *producer) offer(ctx context.Context, e *record.Entry, promise func(*kgo.Record, error)) error {
	if topic := p.letterTopic(e.Topic); topic != nil {
		return p.offerLetter(ctx, topic, e, promise)
	}
	p.client.Produce(context.Background(), e, promise)
	return nil
}

func (p *producer) letterTopic(name string) *letterTopic {
	for _, topic := range p.letterTopics {
		if topic.name == name {
			return topic
		}
	}
	return nil
}

func (p *producer) offerLetter(ctx context.Context, topic *letterTopic, e *record.Entry, promise func(*kgo.Record, error)) error {
	size := framedSize(e)
	if topic.buffered+size > topic.maxBytes {
		if err := p.sendBuffered(ctx); err != nil {
			return err
		}
	}
	if size <= topic.maxBytes {
		topic.buffered += size
		p.client.Produce(context.Background(), e, promise)
		return nil
	}
	// The letter travels alone, so no other batch is squeezed.
	p.compressor.squeezeTo.Store(int64(topic.maxBytes - batchHeaderBytes))
	defer p.compressor.squeezeTo.Store(0)
	p.client.Produce(context.Background(), e, promise)
	return p.sendBuffered(ctx)
}

// squeezedSizes remembers, by a hash of each, the sizes of the latest letters that were squeezed for one limit. A letter
// that does not fit comes again every few seconds, and to squeeze it holds up all partitions.
type squeezedSizes map[uint64]int

var letterSeed = maphash.MakeSeed()

// of gives the size of a batch of one letter, compressed as far as it takes to fit in maxBytes.
func (known squeezedSizes) of(e *record.Entry, maxBytes int) int {
	const maxKnown = 10_000
	r := kmsg.Record{Length: int32(framedSize(e)), Key: e.Key, Value: e.Value}
	for _, header := range e.Headers {
		r.Headers = append(r.Headers, kmsg.Header(header))
	}
	raw := r.AppendTo(nil)
	hash := maphash.Bytes(letterSeed, raw)
	if _, found := known[hash]; !found {
		if len(known) >= maxKnown {
			clear(known)
		}
		squeezed, _ := squeeze(raw, maxBytes-batchHeaderBytes)
		known[hash] = batchHeaderBytes + min(len(squeezed), len(raw))
	}
	return known[hash]
}
