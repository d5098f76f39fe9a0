package txn

import (
	"fmt"
	"math"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/record"
)

const (
	// DefaultCursorTopic holds the cursors of polls unless they name another.
	DefaultCursorTopic = "sluice.cursors"
	// DefaultTopicBytes is Kafka's default for max.message.bytes.
	DefaultTopicBytes = 1<<20 + 12
)

// Topic is what a topic accepts. Knowing it spares an abort for each record that the broker would refuse.
type Topic struct {
	Missing, Denied bool
	MaxBytes        int  // of a record with its framing
	Guessed         bool // MaxBytes is, since the topic's settings are hidden
	Compacted       bool
	MaxAge, MaxLead time.Duration // how far a timestamp may lie before and after now; 0 is any
}

// refusal is why a result cannot be written. Its kind is a metric's label.
type refusal struct {
	kind, text string
	passing    bool // no fault of the record, which must wait instead of failing
}

func (r *refusal) Error() string { return r.text }

func refusef(kind, format string, args ...any) *refusal {
	return &refusal{kind: kind, text: fmt.Sprintf(format, args...)}
}

// The most that a record batch adds to a record and to each of its headers.
const (
	recordFraming = 100
	headerFraming = 8
)

// lastSecond is the latest that the Kafka client can write. It counts in nanoseconds, and would wrap around.
const lastSecond = math.MaxInt64/int64(time.Second) - 1

func (t *Topic) check(r *record.Entry, now time.Time) *refusal {
	if size := payloadSize(r) + recordFraming + len(r.Headers)*headerFraming; size > t.MaxBytes {
		limit := "takes %d (max.message.bytes)"
		if t.Guessed {
			limit = "is assumed to take %d: grant DescribeConfigs on it, so that its true limit can be read"
		}
		return refusef("too_large", "the record is too large: %d bytes, where topic %s "+limit, size, r.Topic, t.MaxBytes)
	}
	switch {
	case t.Compacted && r.Key == nil:
		return refusef("no_key", "the record has no key, which the compacted topic %s needs", r.Topic)
	case r.Timestamp.IsZero():
	case r.Timestamp.Unix() > lastSecond:
		return refusef("timestamp", "the record's timestamp is past the year 2262: is it in microseconds?")
	case t.MaxLead > 0 && r.Timestamp.Sub(now) > t.MaxLead:
		return refusef("timestamp", "the record's timestamp is more than %s ahead, which topic %s refuses (message.timestamp.after.max.ms)", t.MaxLead, r.Topic)
	case t.MaxAge > 0 && now.Sub(r.Timestamp) > t.MaxAge:
		return refusef("timestamp", "the record's timestamp is more than %s old, which topic %s refuses (message.timestamp.before.max.ms)", t.MaxAge, r.Topic)
	}
	return nil
}

const maxTopicLength = 249

var legalTopic = regexp.MustCompile(`^[a-zA-Z0-9._-]+$`)

// LegalTopic says whether Kafka allows a topic of this name.
func LegalTopic(name string) bool {
	return len(name) <= maxTopicLength && legalTopic.MatchString(name) && name != "." && name != ".."
}

// route is an output's way to a topic.
type route struct {
	output *Output
	topic  string
	letter bool
}

// check refuses a route by its name alone. Names come from data, so an illegal one is never quoted.
func (r route) check(isSource func(topic string) bool) *refusal {
	switch {
	case r.topic == "":
		return refusef("no_topic", "the record has no target topic: set target_topic in its rule, or topic on the output")
	case !LegalTopic(r.topic):
		return refusef("illegal_topic", "the target topic is illegal: a name has up to 249 letters, digits, dots, underscores and hyphens")
	case strings.HasPrefix(r.topic, "__") || r.topic == DefaultCursorTopic:
		return refusef("internal_topic", "topic %s is internal", r.topic)
	case isSource(r.topic):
		return refusef("source_topic", "topic %s is one of the job's own sources, so the record would loop", r.topic)
	case r.letter:
	case r.topic == r.output.DeadLetterTopic: // or a record could pose as the dead letter of any topic
		return refusef("topic_not_allowed", "topic %s takes only dead letters", r.topic)
	case len(r.output.AllowedTopics) > 0 && !slices.ContainsFunc(r.output.AllowedTopics, r.matches):
		return refusef("topic_not_allowed", "topic %s is not in allowed_topics", r.topic)
	}
	return nil
}

func (r route) matches(glob string) bool {
	matched, _ := path.Match(glob, r.topic)
	return matched
}
