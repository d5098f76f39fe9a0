package kafkatxn

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/plugin"
	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/txn"
)

// shape turns messages into results, by the fields that say where and how a record is written. Nil ones are unset.
type shape struct {
	output                *kafka.Output
	topic, key, timestamp *service.InterpolatedString
	metadata              *service.MetadataFilter
}

func newShaper(f *plugin.Fields, output *kafka.Output) plugin.Shaper {
	s := &shape{output: output, metadata: metadataFilter(f)}
	for name, field := range map[string]**service.InterpolatedString{"topic": &s.topic, "key": &s.key, "timestamp_ms": &s.timestamp} {
		if f.Has(name) {
			var err error
			*field, err = f.Conf.FieldInterpolatedString(name)
			f.Check(name, err)
		}
	}
	return s.results
}

// metadataFilter gives nil if no metadata is to become a header.
func metadataFilter(f *plugin.Fields) *service.MetadataFilter {
	if !f.Has("metadata") {
		return nil
	}
	filter, err := f.Conf.FieldMetadataFilter("metadata")
	f.Check("metadata", err)
	if err != nil || filter.IsEmpty() {
		return nil
	}
	return filter
}

// results gives those of messages[from:to].
func (s *shape) results(messages service.MessageBatch, from, to int) []txn.Result {
	count := to - from
	if pack := plugin.PackOf(messages[from]); pack != nil {
		count = len(pack.Records)
	}
	results := txn.NewResults(count)
	fields := s.bind(messages)
	for i := from; i < to; i++ {
		msg, set := messages[i], fields.evaluate(i)
		if pack := plugin.PackOf(msg); pack != nil {
			set.err = cmp.Or(msg.GetError(), set.err)
			for j := range pack.Records {
				results = s.add(results, &pack.Records[j], &set, msg)
			}
			continue
		}
		rec := plugin.Read(msg)
		if rec.Original == nil { // A stock input read it, and what it read is known only as far as the message still shows it.
			rec.Original = new(plugin.Position(msg))
			rec.Original.Key, rec.Original.Value = rec.Key, rec.Value
		}
		results = s.add(results, &rec, &set, msg)
	}
	return results
}

func (s *shape) add(results []txn.Result, rec *record.Record, set *values, msg *service.Message) []txn.Result {
	results = append(results, txn.Result{})
	r := &results[len(results)-1]
	r.Original, r.Output, r.Rule, r.Owner, r.Err = rec.Original, s.output, rec.Rule, rec.Owner, rec.Err
	r.Entry.Topic, r.Entry.Key, r.Entry.Value, r.Entry.Headers = rec.Target, rec.Key, rec.Value, rec.Headers
	if r.Err == nil {
		r.Err = set.err
	}
	if s.topic != nil {
		r.Entry.Topic = set.topic
	}
	if s.key != nil {
		r.Entry.Key = set.key
	}
	if s.timestamp != nil {
		r.Entry.Timestamp = set.timestamp
	} else if rec.Original.Timestamp.Unix() >= 0 { // a record with no time has -1, and is stamped now
		r.Entry.Timestamp = rec.Original.Timestamp
	}
	if s.metadata != nil {
		r.Entry.Headers = s.withMetadata(rec, msg)
	}
	return results
}

func (s *shape) withMetadata(rec *record.Record, msg *service.Message) []record.Header {
	var added []record.Header
	_ = s.metadata.WalkMut(msg, func(key string, value any) error {
		if !slices.ContainsFunc(rec.Headers, func(h record.Header) bool { return h.Key == key }) {
			added = append(added, record.Header{Key: key, Value: plugin.HeaderValue(value)})
		}
		return nil
	})
	slices.SortFunc(added, func(a, b record.Header) int { return cmp.Compare(a.Key, b.Key) })
	return slices.Concat(rec.Headers, added)
}

// boundFields are the interpolated fields, ready for the messages of one batch.
type boundFields struct {
	topic, key, timestamp *service.MessageBatchInterpolationExecutor
}

// values is what they give for one message.
type values struct {
	topic     string
	key       []byte
	timestamp time.Time
	err       error
}

// fieldError keeps its cause, which may quote the record, for the dead letter and out of the log.
type fieldError struct {
	field string
	cause error
}

func (e fieldError) Error() string {
	return fmt.Sprintf("the output's %s cannot be worked out", e.field)
}
func (e fieldError) Detailed() string { return fmt.Sprintf("%v: %v", e, e.cause) }

func (s *shape) bind(messages service.MessageBatch) boundFields {
	bind := func(field *service.InterpolatedString) *service.MessageBatchInterpolationExecutor {
		if field == nil {
			return nil
		}
		return messages.InterpolationExecutor(field)
	}
	return boundFields{bind(s.topic), bind(s.key), bind(s.timestamp)}
}

func (f boundFields) evaluate(i int) (v values) {
	text := func(name string, field *service.MessageBatchInterpolationExecutor) string {
		if field == nil {
			return ""
		}
		text, err := field.TryString(i)
		if err != nil && v.err == nil {
			v.err = fieldError{name, err}
		}
		return text
	}
	v.topic = text("topic", f.topic)
	if key := text("key", f.key); key != "" {
		v.key = []byte(key)
	}
	if f.timestamp != nil {
		ms, err := strconv.ParseInt(text("timestamp_ms", f.timestamp), 10, 64)
		v.timestamp = time.UnixMilli(ms)
		if v.err == nil && (err != nil || ms < 0) {
			v.err = fieldError{"timestamp_ms", errors.New("it is not a whole number of milliseconds since 1970")}
		}
	}
	return v
}
