package doctorcmd

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice/sluice/internal/cli/cmdutil"
	"github.com/sluice/sluice/internal/kafka"
)

// writer is an output, with all that is known of where it will write.
type writer struct {
	*kafka.Output
	targets   []string // the topics that are known before any record is
	templates []string // those whose names depend on the record
	input     reader   // the zero value unless the input is on this cluster
}

// checkWriter examines transactions, the target topics and the dead-letter topic.
func (c *cluster) checkWriter(ctx context.Context, w writer) {
	c.checkTransactions(ctx, w)

	var writable, unread []string
	note := func(t kafka.Topic) {
		writable = append(writable, t.Name)
		if t.Settings == nil {
			unread = append(unread, t.Name)
		}
	}
	for _, t := range c.describe(ctx, slices.DeleteFunc(slices.Clone(w.targets), func(name string) bool { return !c.permitted(w, name, false) })...) {
		if c.writable(ctx, "target topic", t, w.CreateTopics) {
			note(t)
		}
	}
	if w.DeadLetterTopic == "" {
		c.report.Warn("there is no dead_letter_topic, so one record that fails stops its partition until the cause is mended",
			"Set dead_letter_topic, unless that is what you want.")
	} else if c.permitted(w, w.DeadLetterTopic, true) {
		for _, t := range c.describe(ctx, w.DeadLetterTopic) {
			if c.writable(ctx, "dead-letter topic", t, w.CreateTopics) {
				c.checkDeadLetters(t, w.input.largestRecord)
				note(t)
			}
		}
	}
	if len(writable) > 0 {
		c.report.OK("%s can be written", few(writable))
	}
	if len(w.templates) > 0 {
		c.report.Skip("target topics that are named from the record were not checked: %s. `sluice rules try` shows the names for real records", few(w.templates))
	}
	if len(unread) > 0 {
		c.report.Warn(fmt.Sprintf("the settings of %s cannot be read, so each record that the broker refuses costs an aborted transaction", few(unread)),
			grant("DescribeConfigs", "--topic "+unread[0]))
	}
}

// permitted reports a topic that the output would reject by its name.
func (c *cluster) permitted(w writer, topic string, deadLetter bool) bool {
	rejection := w.CheckTopic(topic, deadLetter, func(topic string) bool { return w.input.Consumer != nil && w.input.Includes(topic) })
	switch {
	case rejection == nil:
	case rejection.Kind == kafka.SourceTopic:
		c.report.Fault(fmt.Sprintf("topic %s is both written and read by this job, so records for it are refused", topic), "Write to another topic, or take it out of the input's topics.")
	case rejection.Kind != "topic_not_allowed":
		c.report.Fault(fmt.Sprintf("records for topic %s fail: %s", cmdutil.Printable(topic), rejection), "Write them to another topic.")
	case topic == w.DeadLetterTopic:
		c.report.Fault(fmt.Sprintf("target topic %s is the dead-letter topic, which takes no results", topic), "Write them to another topic.")
	default:
		c.report.Fault(fmt.Sprintf("target topic %s is not in allowed_topics, so records for it fail", topic), "Add it there, or change the rule that names it.")
	}
	return rejection == nil
}

func (c *cluster) writable(ctx context.Context, role string, t kafka.Topic, creates bool) bool {
	if t.Missing() && creates {
		// Only validated: nothing is created.
		answers, err := c.admin.ValidateCreateTopics(ctx, -1, -1, nil, t.Name)
		switch denial := answers[t.Name].Err; {
		case err != nil:
			c.unchecked(role+" "+t.Name, err)
		case errors.Is(denial, kerr.TopicAuthorizationFailed):
			c.report.Fault(fmt.Sprintf("%s %s does not exist, and this user lacks the Create permission", role, t.Name), grant("Create", "--topic "+t.Name))
		case denial != nil:
			c.report.Fault(fmt.Sprintf("%s %s does not exist, and cannot be created: %v", role, t.Name, denial), "Create it yourself, with kafka-topics.sh.")
		default:
			c.report.OK("%s %s will be created at its first record", role, t.Name)
		}
		return false
	}
	faults := c.report.Faults
	if !c.usable(role, t, kadm.OpWrite) {
		return false
	}
	c.checkDurability(t)
	return c.report.Faults == faults
}

func (c *cluster) checkDeadLetters(t kafka.Topic, largestRecord int) {
	if t.Compacted() {
		c.report.Fault(fmt.Sprintf("dead-letter topic %s is compacted: it refuses letters with no key, and discards all but the last of each key", t.Name),
			"Run "+kafka.AlterCommand(t.Name, "cleanup.policy=delete"))
	}
	const headerRoom = 16 << 10
	if limit := t.Settings.Number("max.message.bytes"); t.Settings != nil && largestRecord > 0 && limit < largestRecord+kafka.LetterRoom {
		c.report.Warn(fmt.Sprintf("dead-letter topic %s takes %d bytes, where a source takes %d and a letter adds up to %d; a partition waits at a failed record that does not fit", t.Name, limit, largestRecord, kafka.LetterRoom),
			"Run "+kafka.AlterCommand(t.Name, fmt.Sprint("max.message.bytes=", largestRecord+headerRoom)))
	}
}

func (c *cluster) checkVersions(ctx context.Context) {
	brokers, err := c.admin.ApiVersions(ctx)
	if err != nil {
		c.unchecked("the brokers' versions", err)
	}
	for _, broker := range brokers.Sorted() {
		if broker.Err != nil {
			continue // It has been reported as unreachable.
		}
		if err := kafka.CheckFencing(broker.Raw().ApiKeys); err != nil {
			c.report.Fault(fmt.Sprintf("broker %d is too old for transactions: %v", broker.NodeID, err), "Upgrade the cluster.")
			return
		}
	}
}

func (c *cluster) checkTransactions(ctx context.Context, w writer) {
	faults := c.report.Faults
	c.checkVersions(ctx)
	broker := c.brokerSettings(ctx)
	c.checkInternal(ctx, "__transaction_state", "transaction.state.log.replication.factor", "no transaction can start", broker)
	if needed, factor := broker.Number("transaction.state.log.min.isr"), broker.Number("transaction.state.log.replication.factor"); needed > min(factor, c.brokers) {
		c.report.Fault(fmt.Sprintf("no transaction can start: transaction.state.log.min.isr is %d, but only %d of its replicas can be in sync", needed, min(factor, c.brokers)),
			fmt.Sprintf("Start more brokers, or set transaction.state.log.min.isr=%d on each and restart it.", min(factor, c.brokers)))
	}
	if longest := time.Duration(broker.Number("transaction.max.timeout.ms")) * time.Millisecond; longest > 0 && w.Timeout > longest {
		c.report.Fault(fmt.Sprintf("transaction_timeout is %s, but the brokers allow %s at most", w.Timeout, longest),
			"Lower transaction_timeout, or raise transaction.max.timeout.ms on the brokers.")
	}

	// To take a transactional id would fence its owner. This ends a transaction under a name that nobody has, and a
	// broker checks the permission before it finds that there is none.
	request, group := kmsg.NewPtrEndTxnRequest(), ""
	if w.input.Consumer != nil {
		group = w.input.Group
	}
	request.TransactionalID, request.ProducerID = w.TransactionalID+kafka.IDSuffix(group, "doctor-"+rand.Text()), -1
	response, err := request.RequestWith(ctx, c.client.Broker(int(c.broker)))
	switch {
	case err != nil:
		c.unchecked("transactional_id "+w.TransactionalID, err)
	case errors.Is(kerr.ErrorForCode(response.ErrorCode), kerr.TransactionalIDAuthorizationFailed):
		c.report.Fault(fmt.Sprintf("transactional ids that begin with %s: this user lacks the Write permission", w.TransactionalID),
			grant("Write", "--resource-pattern-type prefixed --transactional-id "+w.TransactionalID))
	case c.report.Faults > faults:
	case broker == nil:
		c.report.OK("transactional ids that begin with %s are permitted; this user may not read the brokers' transaction settings", w.TransactionalID)
	default:
		c.report.OK("transactions can run under ids that begin with %s", w.TransactionalID)
	}
}
