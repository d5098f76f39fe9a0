package kafka

import (
	"strings"

	"github.com/sluice/sluice/internal/txn"
)

// topicForLog gives a topic's name if the config or a rule spells it out. Any other name is a value of a record.
func (o *Output) topicForLog(topic string) string {
	if o.IsFixedTopic == nil || o.IsFixedTopic(topic) {
		return topic
	}
	return "(named by a record)"
}

// topicRejection keeps a name that a record has made out of the log. The dead letter gets it.
type topicRejection struct {
	*txn.Rejection
	route
}

func (r route) rejected(why *txn.Rejection) error {
	if r.output == nil || r.output.IsFixedTopic == nil {
		return why
	}
	return topicRejection{why, r}
}

func (r topicRejection) Error() string {
	return strings.Replace(r.Text, "topic "+r.topic, "topic "+r.output.topicForLog(r.topic), 1)
}

func (r topicRejection) Detailed() string { return r.Text }
func (r topicRejection) Unwrap() error    { return r.Rejection }
