package bridge

import (
	"context"
	"strconv"
	"time"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/record"
)

// envelope is the context of a single record's message. It holds what metadata cannot: metadata may be wiped,
// and has no way to spell a repeated header or to tell an empty key from none.
type envelope struct {
	context.Context
	origin   *record.Entry
	headers  []record.Header
	emptyKey bool
}

type envelopeKey struct{}

func (e *envelope) Value(key any) any {
	if _, ok := key.(envelopeKey); ok {
		return e
	}
	return e.Context.Value(key)
}

var noEnvelope envelope

func envelopeOf(msg *service.Message) *envelope {
	if e, ok := msg.Context().Value(envelopeKey{}).(*envelope); ok {
		return e
	}
	return &noEnvelope
}

func isEmptyKey(key []byte) bool { return key != nil && len(key) == 0 }

func messagesOf(ctx context.Context, sources []*record.Entry) service.MessageBatch {
	batch := make(service.MessageBatch, len(sources))
	envelopes := make([]envelope, len(sources))
	var topic any // boxed once for a run of records, not once for each
	for i, source := range sources {
		msg := service.NewMessage(source.Value)
		if source.Topic != "" {
			if topic != source.Topic {
				topic = source.Topic
			}
			msg.MetaSetMut(record.MetaTopic, topic)
			msg.MetaSetMut(record.MetaKey, string(source.Key))
			msg.MetaSetMut(record.MetaPartition, int64(source.Partition))
			msg.MetaSetMut(record.MetaOffset, source.Offset)
			msg.MetaSetMut(record.MetaTimestamp, source.Timestamp.UnixMilli())
			msg.MetaSetMut(record.MetaTombstone, source.Value == nil)
		}
		showHeaders(msg, source.Headers)
		envelopes[i] = envelope{ctx, source, source.Headers, isEmptyKey(source.Key)}
		batch[i] = msg.WithContext(&envelopes[i])
	}
	return batch
}

// Read gives the record that a single message now stands for, after whatever processors did to it.
// Its Source is the record as one of our inputs read it, and nil for a message from elsewhere.
func Read(msg *service.Message) record.Record {
	e := envelopeOf(msg)
	rec := record.Record{
		Original: e.origin,
		Headers:  editedHeaders(msg, e.headers),
		Target:   metaText(msg, record.MetaTarget),
		Rule:     metaText(msg, record.MetaRule),
		Err:      msg.GetError(),
	}
	if key := metaText(msg, record.MetaKey); key != "" || e.emptyKey {
		rec.Key = []byte(key)
	}
	value, err := valueOf(msg, e.origin)
	rec.Value = value
	if rec.Err == nil {
		rec.Err = err
	}
	return rec
}

// Position gives the topic, partition, offset and time that a single message's metadata names. Unlike Source, it
// follows a processor that sets them, and serves for the messages of other Kafka inputs.
func Position(msg *service.Message) record.Entry {
	at := record.Entry{Topic: Topic(msg)}
	partition, _ := metaInt(msg, record.MetaPartition)
	at.Partition = int32(partition)
	at.Offset, _ = metaInt(msg, record.MetaOffset)
	if ms, ok := metaInt(msg, record.MetaTimestamp); ok {
		at.Timestamp = time.UnixMilli(ms)
	}
	return at
}

// Topic gives the topic of a single message's Position.
func Topic(msg *service.Message) string { return metaText(msg, record.MetaTopic) }

// Write makes msg, from which Read gave before, stand for result. It changes msg; use the message that it gives.
func Write(msg *service.Message, before, result *record.Record) *service.Message {
	msg.SetBytes(result.Value)
	if result.Value == nil || before.Value == nil {
		msg.MetaSetMut(record.MetaTombstone, result.Value == nil)
	}
	if string(result.Key) != string(before.Key) {
		msg.MetaSetMut(record.MetaKey, string(result.Key))
	}
	if result.Target != "" {
		msg.MetaSetMut(record.MetaTarget, result.Target)
	}
	msg.MetaSetMut(record.MetaRule, result.Rule)
	if sameHeaders(before.Headers, result.Headers) && isEmptyKey(before.Key) == isEmptyKey(result.Key) {
		return msg
	}
	hideHeaders(msg, before.Headers)
	showHeaders(msg, result.Headers)
	return msg.WithContext(&envelope{msg.Context(), envelopeOf(msg).origin, result.Headers, isEmptyKey(result.Key)})
}

func metaText(msg *service.Message, key string) string {
	switch value, _ := msg.MetaGetMut(key); value := value.(type) {
	case nil:
		return ""
	case string:
		return value
	default:
		return bloblang.ValueToString(value)
	}
}

func metaInt(msg *service.Message, key string) (int64, bool) {
	value, _ := msg.MetaGetMut(key)
	if n, ok := value.(int64); ok {
		return n, true
	}
	n, err := strconv.ParseInt(metaText(msg, key), 10, 64)
	return n, err == nil
}
