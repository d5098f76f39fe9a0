package doctor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice/sluice/internal/txn"
)

// Writer is what a kafka_txn output needs.
type Writer struct {
	TransactionalID string // a prefix
	Timeout         time.Duration
	Targets         []string // the topics that are known before any record is
	Templates       []string // those whose names depend on the record
	Allowed         []string // globs; none allows any
	Creates         bool
	DeadLetterTopic string

	// Of the input, if it is on this cluster.
	Group   string
	Reads   func(topic string) bool
	Sources Sources
}

// CheckWriter examines transactions, the target topics and the dead-letter topic.
func (c *Cluster) CheckWriter(ctx context.Context, w Writer) {
	c.checkTransactions(ctx, w)

	var writable, unread []string
	note := func(t topic) {
		writable = append(writable, t.name)
		if t.settings == nil {
			unread = append(unread, t.name)
		}
	}
	for _, t := range c.describe(ctx, slices.DeleteFunc(slices.Clone(w.Targets), func(name string) bool { return !c.permitted(w, name) })...) {
		if c.writable(ctx, "target topic", t, w) {
			note(t)
		}
	}
	if w.DeadLetterTopic == "" {
		c.report.Warn("there is no dead_letter_topic, so one record that fails stops its partition until the cause is mended",
			"Set dead_letter_topic, unless that is what you want.")
	} else if !c.loops(w, w.DeadLetterTopic) {
		for _, t := range c.describe(ctx, w.DeadLetterTopic) {
			if c.writable(ctx, "dead-letter topic", t, w) {
				c.checkDeadLetters(t, w.Sources)
				note(t)
			}
		}
	}
	if len(writable) > 0 {
		c.report.OK("%s can be written", few(writable))
	}
	if len(w.Templates) > 0 {
		c.report.Skip("target topics that are named from the record were not checked: %s. `sluice rules try` shows the names for real records", few(w.Templates))
	}
	if len(unread) > 0 {
		c.report.Warn(fmt.Sprintf("the settings of %s cannot be read, so each record that the broker refuses costs an aborted transaction", few(unread)),
			grant("DescribeConfigs", "--topic "+unread[0]))
	}
}

func (c *Cluster) loops(w Writer, topic string) bool {
	if w.Reads == nil || !w.Reads(topic) {
		return false
	}
	c.report.Fault(fmt.Sprintf("topic %s is both written and read by this job, so records for it are refused", topic), "Write to another topic, or take it out of the input's topics.")
	return true
}

func (c *Cluster) permitted(w Writer, topic string) bool {
	allows := func(glob string) bool { matched, _ := path.Match(glob, topic); return matched }
	switch {
	case topic == w.DeadLetterTopic:
		c.report.Fault(fmt.Sprintf("target topic %s is the dead-letter topic, which takes no results", topic), "Write them to another topic.")
	case len(w.Allowed) > 0 && !slices.ContainsFunc(w.Allowed, allows):
		c.report.Fault(fmt.Sprintf("target topic %s is not in allowed_topics, so records for it fail", topic), "Add it there, or change the rule that names it.")
	default:
		return !c.loops(w, topic)
	}
	return false
}

func (c *Cluster) writable(ctx context.Context, role string, t topic, w Writer) bool {
	if t.missing() && w.Creates {
		// Only validated: nothing is created.
		answers, err := c.admin.ValidateCreateTopics(ctx, -1, -1, nil, t.name)
		switch refusal := answers[t.name].Err; {
		case err != nil:
			c.unchecked(role+" "+t.name, err)
		case errors.Is(refusal, kerr.TopicAuthorizationFailed):
			c.report.Fault(fmt.Sprintf("%s %s does not exist, and this user lacks the Create permission", role, t.name), grant("Create", "--topic "+t.name))
		case refusal != nil:
			c.report.Fault(fmt.Sprintf("%s %s does not exist, and cannot be created: %v", role, t.name, refusal), "Create it yourself, with kafka-topics.sh.")
		default:
			c.report.OK("%s %s will be created at its first record", role, t.name)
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

func (c *Cluster) checkDeadLetters(t topic, sources Sources) {
	if t.compacted() {
		c.report.Fault(fmt.Sprintf("dead-letter topic %s is compacted: it refuses letters with no key, and discards all but the last of each key", t.name),
			"Run "+alter(t.name, "cleanup.policy=delete"))
	}
	const headerRoom = 16 << 10
	if limit := t.settings.number("max.message.bytes"); t.settings != nil && limit < sources.LargestRecord {
		c.report.Warn(fmt.Sprintf("dead-letter topic %s takes %d bytes, where a source takes %d; a partition waits at a failed record that does not fit", t.name, limit, sources.LargestRecord),
			"Run "+alter(t.name, fmt.Sprint("max.message.bytes=", sources.LargestRecord+headerRoom)))
	}
}

func (c *Cluster) checkTransactions(ctx context.Context, w Writer) {
	faults := c.report.Faults
	broker := c.brokerSettings(ctx)
	c.checkInternal(ctx, "__transaction_state", "transaction.state.log.replication.factor", "no transaction can start", broker)
	if needed, factor := broker.number("transaction.state.log.min.isr"), broker.number("transaction.state.log.replication.factor"); needed > min(factor, c.brokers) {
		c.report.Fault(fmt.Sprintf("no transaction can start: transaction.state.log.min.isr is %d, but only %d of its replicas can be in sync", needed, min(factor, c.brokers)),
			fmt.Sprintf("Start more brokers, or set transaction.state.log.min.isr=%d on each and restart it.", min(factor, c.brokers)))
	}
	if longest := time.Duration(broker.number("transaction.max.timeout.ms")) * time.Millisecond; longest > 0 && w.Timeout > longest {
		c.report.Fault(fmt.Sprintf("transaction_timeout is %s, but the brokers allow %s at most", w.Timeout, longest),
			"Lower transaction_timeout, or raise transaction.max.timeout.ms on the brokers.")
	}

	// To take a transactional id would fence its owner. This ends a transaction under a name that nobody has, and a
	// broker checks the permission before it finds that there is none.
	request := kmsg.NewPtrEndTxnRequest()
	request.TransactionalID, request.ProducerID = w.TransactionalID+txn.IDSuffix(w.Group, "doctor-"+rand.Text()), -1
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
