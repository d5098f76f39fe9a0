package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/internal/liverules/history"
	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/telemetry"
)

// RulesHistory says where in JobsTopic the history of one processor's rules is.
type RulesHistory struct {
	Connection           // to the cluster of JobsTopic
	Consumer   *Consumer // whose group names the job; or else
	CursorKey  string    // names it; with neither, it has no name but Subject
	// Subject tells the history from others of that name: of other processors, and of a job that has the name by mistake.
	Subject string
}

// Journal gives the store of the history. Unless it is only to be read, it creates JobsTopic.
func (h RulesHistory) Journal(readOnly bool, log telemetry.Logger, warning *JobsWarning) history.Journal {
	return &journal{RulesHistory: h, readOnly: readOnly, log: log, warning: warning}
}

type journal struct {
	RulesHistory
	readOnly bool
	log      telemetry.Logger
	warning  *JobsWarning // nil leaves it to the caller to tell of a refusal

	client  *dialed // nil until it is needed, and after a failure
	prefix  string  // of the keys
	topicID [16]byte
	next    int64 // the offset to read on from
}

func (j *journal) Read(ctx context.Context) (entries []history.Entry, startedOver bool, err error) {
	err = j.use(ctx, func(topic Topic) error {
		log, next := partitionLog{}, j.next
		if !topic.Missing() {
			logs, err := peekerOn(j.client.Client).settledLogs(ctx, JobsTopic)
			if err != nil {
				return err
			}
			log = logs[0]
		}
		if startedOver = !sameTopic(log.topicID, j.topicID) || log.end < next; startedOver {
			next = 0
		}
		err := peekerOn(j.client.Client).scan(ctx, log, max(next, log.start), log.end, func(r *kgo.Record) {
			if key, ours := strings.CutPrefix(string(r.Key), j.prefix); ours {
				entries = append(entries, history.Entry{Key: key, Value: record.Detach(r).Value, Place: record.Place(r)})
			}
		})
		if err == nil {
			j.topicID, j.next = log.topicID, log.end
		}
		return err
	})
	return entries, startedOver, err
}

func (j *journal) Append(ctx context.Context, entries ...history.Entry) error {
	err := j.use(ctx, func(Topic) error {
		var records []*kgo.Record
		for _, e := range entries {
			records = append(records, &kgo.Record{Topic: JobsTopic, Key: []byte(j.prefix + e.Key), Value: e.Value})
		}
		defer context.AfterFunc(ctx, j.client.hangUp)() // A context alone does not end a produce that is under way.
		return j.client.ProduceSync(ctx, records...).FirstErr()
	})
	if isTooLarge(err) {
		return fmt.Errorf("%w for topic %s: raise its max.message.bytes", history.ErrTooLarge, JobsTopic)
	}
	return err
}

func isTooLarge(err error) bool {
	return errors.Is(err, kerr.MessageTooLarge) || errors.Is(err, kerr.RecordListTooLarge)
}

// use gives work the topic, which is missing only if the journal is read-only.
func (j *journal) use(ctx context.Context, work func(Topic) error) error {
	topic, err := j.connect(ctx)
	if err == nil {
		err = work(topic)
	}
	if err == nil {
		return nil
	}
	j.Close()
	if !isPermanent(err) || isTooLarge(err) {
		return fmt.Errorf("topic %s: %w", JobsTopic, err)
	}
	if j.warning != nil {
		j.warning.cannotUse(j.log, err)
	}
	return fmt.Errorf("%w: topic %s: %w", history.ErrRefused, JobsTopic, err)
}

// connect examines the topic once for each connection. If it is deleted later, the next request fails.
func (j *journal) connect(ctx context.Context) (_ Topic, err error) {
	if j.client != nil && !j.readOnly {
		return Topic{}, nil
	}
	if j.client == nil {
		if j.client, err = j.dial(ctx, append(writesJobs(), kgo.ProducerBatchMaxBytes(MaxRecordBytes))...); err != nil {
			return Topic{}, err
		}
	}
	var meta Metadata
	if j.readOnly {
		meta, err = ReadMetadata(ctx, j.client.Client, []string{JobsTopic})
	} else {
		meta, err = ensureCompacted(ctx, j.client.Client, JobsTopic)
	}
	topic := meta.Topics[JobsTopic]
	switch {
	case err != nil || topic.Missing():
		return topic, err
	case topic.Err != nil:
		return topic, topic.Err
	case topic.Denies(kadm.OpRead), topic.Denies(kadm.OpWrite) && !j.readOnly: // A history that nobody adds to would bring old rules back.
		return topic, kerr.TopicAuthorizationFailed
	case !j.readOnly:
		j.warning.checkSettings(j.log, topic)
	}
	if j.prefix == "" {
		err = j.findPrefix(ctx, meta.Cluster)
	}
	return topic, err
}

func (j *journal) findPrefix(ctx context.Context, cluster string) error {
	job := "output/-"
	switch {
	case j.Consumer != nil:
		groupOn, err := j.Consumer.cluster(ctx, j.Connection, cluster)
		if err != nil {
			return err
		}
		job = groupJob(j.Consumer.Group, groupOn, cluster)
	case j.CursorKey != "":
		job = cursorJob(j.CursorKey)
	}
	j.prefix = job + "/rules/" + url.QueryEscape(j.Subject) + "/"
	return nil
}

// cluster gives the id of the consumer's cluster, given that of the cluster which another connection reaches.
func (c *Consumer) cluster(ctx context.Context, other Connection, otherID string) (string, error) {
	if c.String() == other.String() {
		return otherID, nil
	}
	client, err := c.dial(ctx)
	if err != nil {
		return "", err
	}
	defer client.Close()
	meta, err := ReadMetadata(ctx, client.Client, []string{})
	return cmp.Or(meta.Cluster, otherID), err
}

func (j *journal) Close() {
	if j.client != nil {
		j.client.Close()
		j.client = nil
	}
}
