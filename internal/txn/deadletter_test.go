package txn

import (
	"errors"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/record"
)

func header(key, value string) record.Header { return record.Header{Key: key, Value: []byte(value)} }

var original = record.Entry{
	Topic: "events", Partition: 3, Offset: 42, Timestamp: time.UnixMilli(1_600_000_000_123),
	Key: []byte("k"), Headers: []record.Header{header("a", "1"), header("a", "2"), {Key: "null"}},
}

// storedLetter is format 1. Every later release must read it.
var storedLetter = record.Entry{Topic: "dead", Timestamp: start, Key: []byte("k"), Headers: []record.Header{
	header("a", "1"), header("a", "2"), {Key: "null"},
	header("sluice_error", "broken"), header("sluice_rule", "clean"), header("sluice_topic", "events"),
	header("sluice_partition", "3"), header("sluice_offset", "42"), header("sluice_timestamp_ms", "1600000000123"),
	header("sluice_job", "etl"),
}}

func letterOf(source *record.Entry, cause error) record.Entry {
	return deadLetter(&Result{Source: source, Rule: "clean", Err: cause}, &Output{DeadLetterTopic: "dead"}, "etl", start).Record
}

func TestADeadLetterIsTheRecordAsItWasRead(t *testing.T) {
	require.Equal(t, storedLetter, letterOf(&original, errors.New("broken")))
	origin, err := Origin(&storedLetter)
	require.NoError(t, err)
	require.Equal(t, &original, origin)
	require.Equal(t, "etl", JobOf(&storedLetter))
}

func TestTheHeadersOfADeadLetterAreCappedAndDoNotPileUp(t *testing.T) {
	letter := original
	for range 20 {
		letter = letterOf(new(letter), errors.New(strings.Repeat("上", 5000)))
	}
	require.Len(t, letter.Headers, len(storedLetter.Headers))
	cause := letter.Headers[3].Value
	require.LessOrEqual(t, len(cause), maxErrorBytes)
	require.True(t, utf8.Valid(cause))
}

func TestAnotherRecordIsNoDeadLetter(t *testing.T) {
	_, err := Origin(&original)
	require.EqualError(t, err, "events:3:42 is no dead letter: its header sluice_partition is missing or no number")
}
