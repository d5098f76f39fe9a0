package kafka

import (
	"errors"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/telemetry"
	"github.com/sluice/sluice/internal/txn"
)

// Output holds the settings of one output. Several share a transaction if their TransactionalID and seeds agree.
type Output struct {
	Connection
	TransactionalID string   // the prefix of each replica's
	DeadLetterTopic string   // empty makes a partition wait at a failed record
	AllowedTopics   []string // globs; with none, any topic is allowed
	CreateTopics    bool
	Compression     kgo.Compressor // one of Compressions
	Linger          time.Duration
	MaxBatchBytes   int           // whatever a topic allows
	Timeout         time.Duration // of a transaction
	CommitInterval  time.Duration // the least time between commits
	Log             telemetry.Logger
	Meter           *telemetry.Meter

	// IsFixedTopic says whether the config or a rule spells a name out, so that the log may show it. Nil shows all.
	IsFixedTopic func(topic string) bool

	throttleLines telemetry.Throttle
	guesses       sync.Map // topic → int, the size limit assumed of a topic whose settings are hidden
}

var errNoDeadLetterTopic = errors.New("the output has no dead_letter_topic")

// CheckDeadLetters implements txn.Output.
func (o *Output) CheckDeadLetters() error {
	if o.DeadLetterTopic == "" {
		return errNoDeadLetterTopic
	}
	return nil
}

// SourceTopic is the kind of the rejection of a topic that the job reads.
const SourceTopic = "source_topic"

// CheckTopic is the one check of where the output may write, by the topic's name alone. Reads says which topics the job
// reads on this cluster. Names come from data, so an illegal one is never quoted.
func (o *Output) CheckTopic(topic string, deadLetter bool, reads func(topic string) bool) *txn.Rejection {
	allows := func(glob string) bool {
		matched, _ := path.Match(glob, topic)
		return matched
	}
	switch {
	case topic == "":
		return txn.Rejectf("no_topic", "the record has no target topic: set target_topic in its rule, or topic on the output")
	case !record.LegalTopic(topic):
		return txn.Rejectf("illegal_topic", "the target topic is illegal: a name has up to 249 letters, digits, dots, underscores and hyphens")
	case isInternal(topic):
		return txn.Rejectf("internal_topic", "topic %s is internal", topic)
	case reads(topic):
		return txn.Rejectf(SourceTopic, "topic %s is one of the job's own sources, so the record would loop", topic)
	case deadLetter:
	case topic == o.DeadLetterTopic: // Otherwise a result could pose as the dead letter of any topic.
		return txn.Rejectf("topic_not_allowed", "topic %s takes only dead letters", topic)
	case len(o.AllowedTopics) > 0 && !slices.ContainsFunc(o.AllowedTopics, allows):
		return txn.Rejectf("topic_not_allowed", "topic %s is not in allowed_topics", topic)
	}
	return nil
}

func isInternal(topic string) bool {
	return strings.HasPrefix(topic, "__") || topic == DefaultCursorTopic || topic == JobsTopic
}

// ReadsNothing is for a job that reads no topic on the output's cluster.
func ReadsNothing(string) bool { return false }
