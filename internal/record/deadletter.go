package record

import (
	"cmp"
	"errors"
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

	// These two follow headerJob, and only where a letter does not simply owe every rule.
	headerFormat = "sluice_format"
	headerOwes   = "sluice_owes"
	owingFormat  = "2"
	owingBytes   = 48 // what they take beside the JSON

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
	Owed        Owed
}

// ToReplay gives what a replay puts in txn.Chunk.Owed for the letter.
func (l DeadLetter) ToReplay() Owed {
	l.Owed.Failed = l.Rule
	return l.Owed
}

// Entry gives the letter as a topic holds it. It is stamped now, since the original's own time may be what the
// broker rejected.
func (l DeadLetter) Entry(now time.Time) Entry { return new(LetterSeries).Entry(&l, now) }

// LetterSeries makes the entries of one letter after another. A rule that fails on every record gives letters that differ
// only in their offset and time, so they share the values of their other headers. The zero value is ready.
type LetterSeries struct {
	last    DeadLetter
	headers []Header // that it added
	digits  []byte   // is cut into the offsets and times
}

// Entry is DeadLetter.Entry.
func (s *LetterSeries) Entry(l *DeadLetter, now time.Time) Entry {
	original, millis := l.Original, int64(-1)
	if !original.Timestamp.IsZero() {
		millis = original.Timestamp.UnixMilli()
	}
	if last := &s.last; last.Original == nil || PartitionOf(last.Original) != PartitionOf(original) ||
		last.Cause != l.Cause || last.Rule != l.Rule || last.Job != l.Job || !last.Owed.equal(&l.Owed) {
		s.last, s.headers = *l, l.appendHeaders(s.headers[:0])
	}
	const offsetAt, timestampAt = 4, 5
	s.headers[offsetAt].Value, s.headers[timestampAt].Value = s.number(original.Offset), s.number(millis)
	return Entry{Key: original.Key, Value: original.Value, Headers: slices.Concat(original.Headers, s.headers), Timestamp: now}
}

func (s *LetterSeries) number(n int64) []byte {
	const longest, largestChunk = 20, 4096
	if cap(s.digits)-len(s.digits) < longest {
		s.digits = make([]byte, 0, min(2*cap(s.digits)+2*longest, largestChunk))
	}
	start := len(s.digits)
	s.digits = strconv.AppendInt(s.digits, n, 10)
	return slices.Clip(s.digits[start:])
}

// appendHeaders leaves the offset and the time empty.
func (l *DeadLetter) appendHeaders(headers []Header) []Header {
	var owes []byte
	errorBytes := maxErrorBytes
	if !l.Owed.saysNothing() {
		owes = l.Owed.json()
		errorBytes -= min(len(owes), maxOwedBytes) + owingBytes
	}
	headers = append(headers,
		Header{Key: headerError, Value: capped(l.Cause, errorBytes)},
		Header{Key: headerRule, Value: capped(l.Rule, maxRuleBytes)},
		Header{Key: headerTopic, Value: []byte(l.Original.Topic)},
		Header{Key: headerPartition, Value: strconv.AppendInt(nil, int64(l.Original.Partition), 10)},
		Header{Key: headerOffset},
		Header{Key: headerTimestamp},
		Header{Key: headerJob, Value: []byte(l.Job)},
	)
	if owes != nil {
		headers = append(headers, Header{Key: headerFormat, Value: []byte(owingFormat)}, Header{Key: headerOwes, Value: owes})
	}
	return headers
}

// ErrNoDeadLetter is in the error for a record that has not got the headers of a letter.
var ErrNoDeadLetter = errors.New("no dead letter")

// ReadDeadLetter undoes DeadLetter.Entry. Any error but ErrNoDeadLetter is for a letter of which it cannot tell what it
// owes. That comes with its other fields, so that a replay can see whose it is, and must not be replayed.
func ReadDeadLetter(e *Entry) (DeadLetter, error) {
	values := map[string]string{}
	for _, header := range e.Headers {
		values[header.Key] = string(header.Value)
	}
	var numbers [3]int64
	for i, name := range [...]string{headerPartition, headerOffset, headerTimestamp} {
		var err error
		if numbers[i], err = strconv.ParseInt(values[name], 10, 64); err != nil {
			return DeadLetter{}, fmt.Errorf("%s is %w: its header %s is missing or no number", Place(e), ErrNoDeadLetter, name)
		}
	}
	headers, owed, err := cutOwed(e.Headers)
	if err != nil {
		err = fmt.Errorf("the dead letter at %s cannot be read: %w", Place(e), err)
	}
	original := &Entry{
		Topic: values[headerTopic], Partition: int32(numbers[0]), Offset: numbers[1], Timestamp: time.UnixMilli(numbers[2]),
		Key: e.Key, Value: e.Value, Headers: ownHeaders(headers),
	}
	return DeadLetter{original, values[headerError], values[headerRule], values[headerJob], owed}, err
}

// JobOfLetter gives the job that an entry names, even if it is too damaged to be read as a dead letter.
func JobOfLetter(e *Entry) string {
	for _, header := range slices.Backward(e.Headers) {
		if header.Key == headerJob {
			return string(header.Value)
		}
	}
	return ""
}

// cutOwed takes what a letter owes out of a copy of its headers. It looks only after the last headerJob, or a record's own
// header could choose which rules a replay runs.
func cutOwed(letter []Header) (rest []Header, _ Owed, err error) {
	var format, owes *Header
	rest = slices.Clone(letter)
	for i := len(letter) - 1; i >= 0 && letter[i].Key != headerJob; i-- {
		switch letter[i].Key {
		case headerFormat:
			format, rest = cmp.Or(format, &letter[i]), slices.Delete(rest, i, i+1)
		case headerOwes:
			owes, rest = cmp.Or(owes, &letter[i]), slices.Delete(rest, i, i+1)
		}
	}
	switch {
	case format == nil && owes == nil:
		return rest, Owed{}, nil
	case format == nil:
		return rest, Owed{}, errors.New("its header " + headerFormat + " is missing")
	case string(format.Value) != owingFormat:
		return rest, Owed{}, fmt.Errorf("its %s is %q, which this release does not know: replay it with the one that wrote it", headerFormat, capped(string(format.Value), 16))
	}
	owed, err := parseOwed(cmp.Or(owes, &Header{}).Value)
	return rest, owed, err
}

// ownHeaders leaves out the last header of each name that a letter adds. Any before it is the record's own.
func ownHeaders(headers []Header) []Header {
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
