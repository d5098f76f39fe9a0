package txn

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/record"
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

// deadLetter gives the letter for the source of a failed result. It is stamped now, since the source's own time
// may be what the broker refused.
func deadLetter(failed *Result, to *Output, job string, now time.Time) Result {
	source := failed.Source
	stamp := int64(-1)
	if !source.Timestamp.IsZero() {
		stamp = source.Timestamp.UnixMilli()
	}
	headers := append(ownHeaders(source, len(letterHeaders)),
		record.Header{Key: headerError, Value: capped(detailOf(failed.Err), maxErrorBytes)},
		record.Header{Key: headerRule, Value: capped(failed.Rule, maxRuleBytes)},
		record.Header{Key: headerTopic, Value: []byte(source.Topic)},
		record.Header{Key: headerPartition, Value: strconv.AppendInt(nil, int64(source.Partition), 10)},
		record.Header{Key: headerOffset, Value: strconv.AppendInt(nil, source.Offset, 10)},
		record.Header{Key: headerTimestamp, Value: strconv.AppendInt(nil, stamp, 10)},
		record.Header{Key: headerJob, Value: []byte(job)},
	)
	return Result{
		Record: record.Entry{Topic: to.DeadLetterTopic, Key: source.Key, Value: source.Value, Headers: headers, Timestamp: now},
		Source: source, Output: to, letter: true,
	}
}

// detailed is an error that keeps what it quotes of a record out of Error, and so out of the log.
type detailed interface {
	error
	Detailed() string
}

func detailOf(err error) string {
	if d, ok := errors.AsType[detailed](err); ok {
		return d.Detailed()
	}
	return err.Error()
}

// loggable gives the text of a result's error for the log. That of a stock processor may quote the record.
func loggable(err error) string {
	if d, ok := errors.AsType[detailed](err); ok {
		return d.Error()
	}
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused.text
	}
	return "a processor has flagged it"
}

func letterValues(letter *record.Entry) map[string]string {
	values := map[string]string{}
	for _, header := range letter.Headers {
		values[header.Key] = string(header.Value)
	}
	return values
}

// JobOf gives the job that wrote a dead letter. It is empty for an input that has no coordinator.
func JobOf(letter *record.Entry) string { return letterValues(letter)[headerJob] }

// Origin gives the record that a dead letter was made of, as it was read.
func Origin(letter *record.Entry) (*record.Entry, error) {
	values := letterValues(letter)
	var numbers [3]int64
	for i, name := range [...]string{headerPartition, headerOffset, headerTimestamp} {
		var err error
		if numbers[i], err = strconv.ParseInt(values[name], 10, 64); err != nil {
			return nil, fmt.Errorf("%s:%d:%d is no dead letter: its header %s is missing or no number",
				letter.Topic, letter.Partition, letter.Offset, name)
		}
	}
	return &record.Entry{
		Topic: values[headerTopic], Partition: int32(numbers[0]), Offset: numbers[1], Timestamp: time.UnixMilli(numbers[2]),
		Key: letter.Key, Value: letter.Value, Headers: ownHeaders(letter, 0),
	}, nil
}

// LetterError gives why the record in a dead letter failed.
func LetterError(letter *record.Entry) string { return letterValues(letter)[headerError] }

// Cause gives why a result is a dead letter, or false if it is none.
func (r *Result) Cause() (string, bool) {
	if !r.letter {
		return "", false
	}
	i := slices.IndexFunc(r.Record.Headers, func(h record.Header) bool { return h.Key == headerError })
	return string(r.Record.Headers[i].Value), true
}

// ownHeaders leaves out the headers of an earlier dead letter, so that they do not pile up.
func ownHeaders(r *record.Entry, room int) []record.Header {
	headers := append(make([]record.Header, 0, len(r.Headers)+room), r.Headers...)
	return slices.DeleteFunc(headers, func(h record.Header) bool { return slices.Contains(letterHeaders, h.Key) })
}

func capped(text string, limit int) []byte {
	if len(text) > limit {
		text = strings.ToValidUTF8(text[:limit-len("…")], "") + "…"
	}
	return []byte(text)
}
