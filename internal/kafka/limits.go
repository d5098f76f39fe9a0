package kafka

import (
	"math"
	"strconv"
	"time"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/txn"
)

const (
	defaultTopicBytes = 1<<20 + 12 // Kafka's default for max.message.bytes
	minBatchBytes     = 512        // the least that the client takes

	// The most that a record batch adds to a record, and to each of its headers.
	recordFraming = 100
	headerFraming = 8

	// lastSecond is the latest time that the client can write. It counts in nanoseconds, and would wrap around.
	lastSecond = math.MaxInt64/int64(time.Second) - 1
)

// limits is what a topic accepts. Knowing it spares an abort for each record that the broker would reject.
type limits struct {
	missing, denied bool
	maxBytes        int           // of a record with its framing
	guessed         bool          // maxBytes is a guess, since the topic's settings are hidden
	letters         squeezedSizes // set for dead letters, to which maxBytes applies after compression
	compacted       bool
	policyHidden    bool          // It is not known whether the topic is compacted.
	maxAge, maxLead time.Duration // how far a timestamp may lie before and after now; 0 is any distance
}

func (o *Output) limitsOf(topic Topic) limits {
	l := limits{maxBytes: topic.Settings.Number("max.message.bytes"), compacted: topic.Compacted(), policyHidden: topic.policyHidden()}
	if l.maxBytes == 0 {
		l.maxBytes, l.guessed = o.guess(topic.Name), true
	}
	l.maxBytes = min(l.maxBytes, o.MaxBatchBytes)
	if topic.Settings["message.timestamp.type"] == "CreateTime" {
		l.maxAge, l.maxLead = timeLimit(topic.Settings["message.timestamp.before.max.ms"]), timeLimit(topic.Settings["message.timestamp.after.max.ms"])
	}
	return l
}

// timeLimit leaves the records near a limit to the broker, whose clock is the one that counts.
func timeLimit(millis string) time.Duration {
	const clockSkew = time.Minute
	ms, err := strconv.ParseInt(millis, 10, 64)
	if err != nil || ms > math.MaxInt64/2/int64(time.Millisecond) {
		return 0
	}
	return time.Duration(ms)*time.Millisecond + clockSkew
}

func (o *Output) guess(topic string) int {
	if limit, ok := o.guesses.Load(topic); ok {
		return limit.(int)
	}
	return defaultTopicBytes
}

// guessLower follows a batch that was too large, though each of its records fits.
func (o *Output) guessLower(topic string) {
	limit := max(o.guess(topic)/2, minBatchBytes)
	o.guesses.Store(topic, limit)
	o.Log.Warnf("Topic %s refused a batch as too large. Unless its limit can be read (grant DescribeConfigs), it is taken to be %d bytes", o.topicForLog(topic), limit)
}

// framedSize gives the most that a batch of one entry takes, before compression.
func framedSize(e *record.Entry) int {
	return record.Size(e) + recordFraming + len(e.Headers)*headerFraming
}

func (l *limits) checkSize(e *record.Entry) *txn.Rejection {
	size := framedSize(e)
	switch {
	case size <= l.maxBytes:
		return nil
	case l.letters == nil:
	case size > MaxRecordBytes:
		return txn.Rejectf("too_large", "the record is too large: %d bytes, where Sluice writes %d at most", size, MaxRecordBytes)
	case l.guessed: // A partition would wait on a guess, so the broker decides.
		return nil
	default:
		if size = l.letters.of(e, l.maxBytes); size <= l.maxBytes {
			return nil
		}
	}
	limit := "takes %d (max.message.bytes)"
	if l.guessed {
		limit = "is assumed to take %d: grant DescribeConfigs on it, so that its true limit can be read"
	}
	return txn.Rejectf("too_large", "the record is too large: %d bytes, where topic %s "+limit, size, e.Topic, l.maxBytes)
}

func (l *limits) check(e *record.Entry, now time.Time) *txn.Rejection {
	if rejection := l.checkSize(e); rejection != nil {
		return rejection
	}
	switch {
	case l.compacted && e.Key == nil:
		return txn.Rejectf("no_key", "the record has no key, which the compacted topic %s needs", e.Topic)
	case e.Timestamp.IsZero():
	case e.Timestamp.Unix() > lastSecond:
		return txn.Rejectf("timestamp", "the record's timestamp is past the year 2262: is it in microseconds?")
	case l.maxLead > 0 && e.Timestamp.Sub(now) > l.maxLead:
		return txn.Rejectf("timestamp", "the record's timestamp is more than %s ahead, which topic %s refuses (message.timestamp.after.max.ms)", l.maxLead, e.Topic)
	case l.maxAge > 0 && now.Sub(e.Timestamp) > l.maxAge:
		return txn.Rejectf("timestamp", "the record's timestamp is more than %s old, which topic %s refuses (message.timestamp.before.max.ms)", l.maxAge, e.Topic)
	}
	return nil
}
