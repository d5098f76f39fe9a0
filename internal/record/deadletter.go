package record

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The headers of a dead letter. They are a stored format: every later release must read them.
const (
	headerError     = "sluice_error"
	headerRule      = "sluice_rule"
	headerTopic     = "sluice_topic"
	headerPartition = "sluice_partition"
	headerOffset    = "sluice_offset"
	headerJob       = "sluice_job"
	headerTimestamp = "sluice_timestamp_ms"

	// An error may quote the record, which would double the letter's size.
	maxErrorBytes = 1024
	maxRuleBytes  = 256
)

var letterHeaders = []string{headerError, headerRule, headerTopic, headerPartition, headerOffset, headerTimestamp, headerJob}

// DeadLetter is a record that failed, as it was read, and why it failed.
type DeadLetter struct {
	Original    *Entry
	Cause, Rule string
	Job         string // empty behind an input that stores no position
}

// Entry gives the letter as a topic holds it. It is stamped now, since the original's own time may be what the
// broker rejected.
func (l DeadLetter) Entry(now time.Time) Entry {
	original, millis := l.Original, int64(-1)
	if !original.Timestamp.IsZero() {
		millis = original.Timestamp.UnixMilli()
	}
	headers := append(slices.Grow(slices.Clone(original.Headers), len(letterHeaders)),
		Header{Key: headerError, Value: capped(l.Cause, maxErrorBytes)},
		Header{Key: headerRule, Value: capped(l.Rule, maxRuleBytes)},
		Header{Key: headerTopic, Value: []byte(original.Topic)},
		Header{Key: headerPartition, Value: strconv.AppendInt(nil, int64(original.Partition), 10)},
		Header{Key: headerOffset, Value: strconv.AppendInt(nil, original.Offset, 10)},
		Header{Key: headerTimestamp, Value: strconv.AppendInt(nil, millis, 10)},
		Header{Key: headerJob, Value: []byte(l.Job)},
	)
	return Entry{Key: original.Key, Value: original.Value, Headers: headers, Timestamp: now}
}

// ReadDeadLetter undoes DeadLetter.Entry.
func ReadDeadLetter(e *Entry) (DeadLetter, error) {
	values := map[string]string{}
	for _, header := range e.Headers {
		values[header.Key] = string(header.Value)
	}
	var numbers [3]int64
	for i, name := range [...]string{headerPartition, headerOffset, headerTimestamp} {
		var err error
		if numbers[i], err = strconv.ParseInt(values[name], 10, 64); err != nil {
			return DeadLetter{}, fmt.Errorf("%s is no dead letter: its header %s is missing or no number", Place(e), name)
		}
	}
	original := &Entry{
		Topic: values[headerTopic], Partition: int32(numbers[0]), Offset: numbers[1], Timestamp: time.UnixMilli(numbers[2]),
		Key: e.Key, Value: e.Value, Headers: ownHeaders(e),
	}
	return DeadLetter{original, values[headerError], values[headerRule], values[headerJob]}, nil
}

// ownHeaders leaves out the last header of each name that a letter adds. Any before it is the record's own.
func ownHeaders(letter *Entry) []Header {
	headers := slices.Clone(letter.Headers)
	for _, name := range letterHeaders {
		for i, header := range slices.Backward(headers) {
			if header.Key == name {
				headers = slices.Delete(headers, i, i+1)
				break
			}
		}
	}
	return headers
}

func capped(text string, limit int) []byte {
	if len(text) > limit {
		text = strings.ToValidUTF8(text[:limit-len("…")], "") + "…"
	}
	return []byte(text)
}
