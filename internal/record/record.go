// Package record holds the one shape in which the inputs, the rule engine and the coordinator see data.
package record

import "github.com/twmb/franz-go/pkg/kgo"

// Source is a record as it was read, and nothing changes it. A polled row is a Source with no topic.
// It is the Kafka client's own type, so that a fetch enters the pipeline without a copy.
type Source = kgo.Record

// Header is a Kafka header. Keys may repeat, and a nil Value is a null.
type Header = kgo.RecordHeader

// Record is a source record, or a result made from one, on its way to the output.
// Its slices may be shared with other records: replace them, never write into them.
type Record struct {
	Source  *Source
	Key     []byte // nil is no key
	Value   []byte // nil is a tombstone
	Headers []Header
	Target  string // empty leaves the topic to the output
	Rule    string // the rule that made the record or, with Err, failed on it
	Err     error  // fails Source, and so all of its results
}

// From gives the record that starts a source record's way through the pipeline.
func From(source *Source) Record {
	return Record{Source: source, Key: source.Key, Value: source.Value, Headers: source.Headers}
}
