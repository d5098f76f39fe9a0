// Package record holds the shape in which all of Sluice sees data: a record, its place, its metadata, and the dead
// letter that a failed record becomes.
package record

import "github.com/twmb/franz-go/pkg/kgo"

// Entry is a record as a topic holds it. A polled row is an Entry with no topic. Nothing changes an entry that was
// read. It is the Kafka client's own type, so that a fetch enters the pipeline without a copy.
type Entry = kgo.Record

// Header is a Kafka header. Keys may repeat, and a nil Value is a null.
type Header = kgo.RecordHeader

// Record is an entry that was read, or a result made from one, on its way through the pipeline.
// Its slices may be shared with other records: replace them, never write into them.
type Record struct {
	Original *Entry // as it was read
	Key      []byte // nil is no key
	Value    []byte // nil is a tombstone
	Headers  []Header
	Target   string // empty leaves the topic to the output
	Rule     string // the rule that made the record or, with Err, failed on it
	Err      error  // fails Owner or, if there is none, Original with all of its results
	Owner    *Owner // the isolated rule that answers for it, also after later processors
}

// From gives the record with which an entry enters the pipeline.
func From(original *Entry) Record {
	return Record{Original: original, Key: original.Key, Value: original.Value, Headers: original.Headers}
}

// Size gives the bytes in an entry's key, value and headers.
func Size(e *Entry) int {
	size := len(e.Key) + len(e.Value)
	for _, header := range e.Headers {
		size += len(header.Key) + len(header.Value)
	}
	return size
}
