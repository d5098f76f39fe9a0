package record

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func header(key, value string) Header { return Header{Key: key, Value: []byte(value)} }

var start = time.Unix(1_700_000_000, 0)

var original = Entry{
	Topic: "events", Partition: 3, Offset: 42, Timestamp: time.UnixMilli(1_600_000_000_123),
	Key: []byte("k"), Headers: []Header{header("a", "1"), header("a", "2"), {Key: "null"}},
}

// storedLetter is format 1. Every later release must read it.
var storedLetter = Entry{Timestamp: start, Key: []byte("k"), Headers: []Header{
	header("a", "1"), header("a", "2"), {Key: "null"},
	header("sluice_error", "broken"), header("sluice_rule", "clean"), header("sluice_topic", "events"),
	header("sluice_partition", "3"), header("sluice_offset", "42"), header("sluice_timestamp_ms", "1600000000123"),
	header("sluice_job", "etl"),
}}

func TestADeadLetterIsTheRecordAsItWasRead(t *testing.T) {
	letter := DeadLetter{Original: &original, Cause: "broken", Rule: "clean", Job: "etl"}
	require.Equal(t, storedLetter, letter.Entry(start))
	read, err := ReadDeadLetter(&storedLetter)
	require.NoError(t, err)
	require.Equal(t, letter, read)
}

func TestTheHeadersOfADeadLetterAreCappedAndDoNotPileUp(t *testing.T) {
	letter := storedLetter
	for range 20 {
		read, err := ReadDeadLetter(&letter)
		require.NoError(t, err)
		letter = DeadLetter{Original: read.Original, Cause: strings.Repeat("上", 5000)}.Entry(start)
	}
	require.Len(t, letter.Headers, len(storedLetter.Headers))
	cause := letter.Headers[3].Value
	require.LessOrEqual(t, len(cause), maxErrorBytes)
	require.True(t, utf8.Valid(cause))
}

func TestARecordThatIsItselfALetterKeepsItsHeaders(t *testing.T) {
	letter := DeadLetter{Original: &storedLetter, Cause: "again", Job: "second"}.Entry(start)
	read, err := ReadDeadLetter(&letter)
	require.NoError(t, err)
	require.Equal(t, storedLetter.Headers, read.Original.Headers)
	require.Equal(t, "second", read.Job)
}

func TestAnotherRecordIsNoDeadLetter(t *testing.T) {
	_, err := ReadDeadLetter(&original)
	require.EqualError(t, err, "events:3:42 is no dead letter: its header sluice_partition is missing or no number")
}
