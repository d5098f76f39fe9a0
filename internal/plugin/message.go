package plugin

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/txn"
)

// envelope is the context of every message that one of our inputs sends. It holds what metadata cannot: metadata may be
// wiped, and has no way to spell a repeated header or to tell an empty key from none.
type envelope struct {
	context.Context
	batch  *txn.Batch    // nil if no coordinator read it
	output *kafka.Output // with which that coordinator commits, if it is known
	pack   *Pack         // nil if the message is a single record, which the other fields describe

	original *record.Entry
	headers  []record.Header
	emptyKey bool
	owner    *record.Owner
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

// IsOurs says whether one of Sluice's inputs read the message, and so cancels its context when it gives it up.
func IsOurs(msg *service.Message) bool {
	e := envelopeOf(msg)
	return e.pack != nil || e.original != nil
}

func isEmptyKey(key []byte) bool { return key != nil && len(key) == 0 }

// Emit gives the messages in which an input with no coordinator sends entries on.
func Emit(ctx context.Context, entries []*record.Entry, packed bool) service.MessageBatch {
	return emit(envelope{Context: ctx}, entries, packed)
}

func emit(common envelope, entries []*record.Entry, packed bool) service.MessageBatch {
	if packed {
		common.pack = packOf(entries)
		return service.MessageBatch{service.NewMessage(nil).WithContext(&common)}
	}
	messages, envelopes := make(service.MessageBatch, len(entries)), make([]envelope, len(entries))
	for i, entry := range entries {
		msg, rec := service.NewMessage(entry.Value), record.From(entry)
		record.PositionMetadata(entry, msg.MetaSetMut)
		rec.Metadata(entry.Topic != "", "", msg.MetaSetMut)
		envelopes[i] = envelope{common.Context, common.batch, common.output, nil, entry, entry.Headers, isEmptyKey(entry.Key), nil}
		messages[i] = msg.WithContext(&envelopes[i])
	}
	return messages
}

// Read gives the record that a single message now stands for, after whatever processors did to it.
// Its Original is the record as one of our inputs read it, and nil for a message from elsewhere.
func Read(msg *service.Message) record.Record {
	e := envelopeOf(msg)
	rec := record.Record{
		Original: e.original,
		Headers:  editedHeaders(msg, e.headers),
		Target:   metaText(msg, record.MetaTarget),
		Rule:     metaText(msg, record.MetaRule),
		Err:      msg.GetError(),
		Owner:    e.owner,
	}
	if key := metaText(msg, record.MetaKey); key != "" || e.emptyKey {
		rec.Key = []byte(key)
	}
	value, err := valueOf(msg, e.original)
	rec.Value = value
	if rec.Err == nil {
		rec.Err = err
	}
	return rec
}

// Position gives the topic, partition, offset and time that a single message's metadata names. Unlike Original, it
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

// Write makes msg, from which Read gave before, stand for a result. It changes msg, but use the message that it gives.
func Write(msg *service.Message, before, result *record.Record) *service.Message {
	msg.SetBytes(result.Value)
	shown, fromTopic := *result, before.Original != nil && before.Original.Topic != ""
	if string(result.Key) == string(before.Key) && before.Value != nil { // To set a value again would cost an allocation.
		shown.Key, fromTopic = nil, false
	} else {
		msg.MetaDelete(record.MetaKey)
		msg.MetaDelete(record.MetaTombstone)
	}
	keepsHeaders := sameHeaders(before.Headers, result.Headers)
	if keepsHeaders {
		shown.Headers = nil
	} else {
		hideHeaders(msg, before.Headers)
	}
	shown.Metadata(fromTopic, "", msg.MetaSetMut)
	if keepsHeaders && isEmptyKey(before.Key) == isEmptyKey(result.Key) && before.Owner == result.Owner {
		return msg
	}
	changed := *envelopeOf(msg)
	changed.Context, changed.headers, changed.emptyKey, changed.owner = msg.Context(), result.Headers, isEmptyKey(result.Key), result.Owner
	return msg.WithContext(&changed)
}

// Flag is Write for a record that has failed, which goes on as it came.
func Flag(msg *service.Message, before, failed *record.Record) *service.Message {
	msg.MetaSet(record.MetaRule, failed.Rule)
	msg.SetError(failed.Err)
	if before.Owner == failed.Owner {
		return msg
	}
	changed := *envelopeOf(msg)
	changed.Context, changed.owner = msg.Context(), failed.Owner
	return msg.WithContext(&changed)
}

var errNotJSON = errors.New("the value cannot be written as JSON: it holds NaN or an infinity")

// valueOf gives a message's content, and nil for a tombstone, which Benthos cannot tell from an empty value.
func valueOf(msg *service.Message, original *record.Entry) ([]byte, error) {
	value, err := msg.AsBytes()
	if err != nil || len(value) > 0 {
		return value, err
	}
	if msg.HasStructured() { // Benthos gives no bytes, and no error, for a value that it cannot encode.
		return []byte{}, errNotJSON
	}
	flag := metaText(msg, record.MetaTombstone)
	if flag == "true" || flag == "" && original != nil && original.Value == nil {
		return nil, nil
	}
	return []byte{}, nil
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
