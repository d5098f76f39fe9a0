package kafka

import (
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/internal/telemetry"
)

// JobsTopic is where jobs keep the history of their rules, and remember that they have started. A position can expire or
// be deleted, and a job that has lost its own must not take that for a first start.
//
// Its keys are <kind of job>/<name>/<kind of entry>/<subject>. A reader passes over the kinds that it does not know.
const JobsTopic = "sluice.jobs"

// WithoutJobsTopic says what a job risks that cannot use JobsTopic.
const WithoutJobsTopic = "the job has no history of its rules, and takes a position that expires or is deleted for a first start"

const (
	startedVersion = 1
	rememberWithin = 3 * time.Second // After this long, the job goes on while its entries are still being written.
)

// started says that a job has stored a position in a topic: offsets of a source topic, or a cursor in a cursor topic.
// It is a stored format.
type started struct {
	Version         int    `json:"version"`
	TopicID         string `json:"topic_id,omitempty"`         // of a source topic, in hexadecimal
	TransactionalID string `json:"transactional_id,omitempty"` // of the output that commits a cursor
}

func startedIn(topicID [16]byte) started {
	return started{Version: startedVersion, TopicID: hex.EncodeToString(topicID[:])}
}

// mayBeOf says whether the entry may be of the topic with this id, and not of an earlier one of its name.
func (s started) mayBeOf(topicID [16]byte) bool {
	id, err := hex.DecodeString(s.TopicID)
	return err != nil || len(id) != len(topicID) || sameTopic([16]byte(id), topicID)
}

// parseStarted gives an empty entry for a value of another version. Its key still proves that the job has started.
func parseStarted(value []byte) (s started) {
	if json.Unmarshal(value, &s) != nil || s.Version != startedVersion {
		return started{}
	}
	return s
}

// groupJob names the job that reads in a consumer group on a cluster. The name has the cluster's id only if JobsTopic
// is on another one: groups on two clusters may have one name.
func groupJob(group, cluster, jobsCluster string) string {
	if cluster != jobsCluster {
		return "group/" + url.QueryEscape(group) + "@" + url.QueryEscape(cluster)
	}
	return "group/" + url.QueryEscape(group)
}

// cursorJob names the poll or the replay that stores its cursor under a key.
func cursorJob(key string) string { return "cursor/" + url.QueryEscape(key) }

func startedKey(job, topic string) string { return job + "/started/" + topic }

// memory is one job's part of JobsTopic. Where that topic cannot be used, it lasts as long as the process.
type memory struct {
	conn Connection
	job  func(cluster string) string // gives the job's name, given the cluster of JobsTopic
	log  telemetry.Logger

	own       map[string]started // what this process has remembered, by topic
	unwritten map[string]started // the part of that which the topic may lack; it belongs to the write in progress
	warning   *JobsWarning
	stop      context.CancelFunc // ends the write in progress
	written   chan struct{}      // closes when that has ended
}

func newMemory(conn Connection, job func(cluster string) string, log telemetry.Logger, warning *JobsWarning) *memory {
	return &memory{conn: conn, job: job, log: log, warning: cmp.Or(warning, &JobsWarning{}), own: map[string]started{}, unwritten: map[string]started{}}
}

// recall gives the job's entries by topic. It fails if there may be some that cannot be read just now.
func (m *memory) recall(ctx context.Context) (map[string]started, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	client, err := m.conn.dial(ctx)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	entries, err := backoff.Retry(ctx, func() (map[string]started, error) { // Another job may be creating the topic.
		entries, err := m.read(ctx, client.Client)
		if isPermanent(err) {
			err = backoff.Permanent(err)
		}
		return entries, err
	}, backoff.WithMaxTries(4))
	if errors.Is(err, kerr.TopicAuthorizationFailed) {
		m.warning.cannotUse(m.log, err)
		return maps.Clone(m.own), nil
	}
	if err != nil {
		return nil, fmt.Errorf("asking topic %s whether the job has run before: %w", JobsTopic, err)
	}
	maps.Copy(entries, m.own)
	return entries, nil
}

func (m *memory) read(ctx context.Context, client *kgo.Client) (map[string]started, error) {
	entries := map[string]started{}
	meta, err := ReadMetadata(ctx, client, []string{JobsTopic})
	if err != nil || meta.Topics[JobsTopic].Missing() {
		return entries, err
	}
	if err := meta.Topics[JobsTopic].Err; err != nil {
		return nil, err
	}
	prefix := startedKey(m.job(meta.Cluster), "")
	values, _, err := readCompacted(ctx, client, JobsTopic, func(key string) bool { return strings.HasPrefix(key, prefix) })
	for key, value := range values {
		entries[strings.TrimPrefix(key, prefix)] = parseStarted(value)
	}
	return entries, err
}

// remember writes entries, by topic. Their positions must be committed by then, or a crash would look like their loss.
// A failure holds no record up: it is logged once, and the write is tried again until the memory is closed.
func (m *memory) remember(ctx context.Context, entries map[string]started) {
	maps.DeleteFunc(entries, func(topic string, entry started) bool { return m.own[topic] == entry })
	if len(entries) == 0 {
		return
	}
	m.close()
	maps.Copy(m.own, entries)
	maps.Copy(m.unwritten, entries)
	writing, stop := context.WithCancel(context.Background())
	written := make(chan struct{})
	m.stop, m.written = stop, written
	go func() {
		defer close(written)
		if m.keepWriting(writing, m.unwritten) == nil {
			clear(m.unwritten)
		}
	}()
	select {
	case <-written:
	case <-ctx.Done():
	case <-time.After(rememberWithin):
	}
}

func (m *memory) keepWriting(ctx context.Context, entries map[string]started) error {
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := m.write(ctx, entries)
		if err != nil && ctx.Err() == nil {
			m.warning.cannotUse(m.log, err)
		}
		if isPermanent(err) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithMaxElapsedTime(0))
	return err
}

func (m *memory) write(ctx context.Context, entries map[string]started) error {
	ctx, cancel := context.WithTimeout(ctx, 2*requestTimeout)
	defer cancel()
	client, err := m.conn.dial(ctx, writesJobs()...)
	if err != nil {
		return err
	}
	defer client.Close()
	defer context.AfterFunc(ctx, client.hangUp)() // A context alone does not end a produce that is under way.
	meta, err := ensureCompacted(ctx, client.Client, JobsTopic)
	if err != nil {
		return err
	}
	m.warning.checkSettings(m.log, meta.Topics[JobsTopic])
	var records []*kgo.Record
	for topic, entry := range entries {
		value, _ := json.Marshal(entry) // It holds only a number and texts.
		records = append(records, &kgo.Record{Topic: JobsTopic, Key: []byte(startedKey(m.job(meta.Cluster), topic)), Value: value})
	}
	return client.ProduceSync(ctx, records...).FirstErr()
}

func writesJobs() []kgo.Opt {
	return []kgo.Opt{kgo.DisableIdempotentWrite(), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0)}
}

// JobsWarning lets all the users of JobsTopic in a process say only once that they cannot use it.
type JobsWarning struct{ once sync.Once }

func (w *JobsWarning) cannotUse(log telemetry.Logger, cause error) {
	w.once.Do(func() {
		log.Warnf("Running without topic %s, so %s. Grant Create, Read and Write on it, or create it with one partition and cleanup.policy=compact. The cause: %v",
			JobsTopic, WithoutJobsTopic, cause)
	})
}

func (w *JobsWarning) checkSettings(log telemetry.Logger, topic Topic) {
	if fault, remedy := CheckJobsTopic(topic); fault != "" {
		w.once.Do(func() { log.Warnf("The %s. %s", fault, remedy) })
	}
}

func (m *memory) close() {
	if m.stop != nil {
		m.stop()
		<-m.written
	}
}

// CheckJobsTopic says why an existing JobsTopic does not keep its entries. Its settings may be hidden.
func CheckJobsTopic(topic Topic) (fault, remedy string) {
	if policy := cmp.Or(topic.Settings["cleanup.policy"], "compact"); policy != "compact" {
		return fmt.Sprintf("topic %s has cleanup.policy=%s, under which a job forgets its rules and that it has started", JobsTopic, policy), "Run " + AlterCommand(JobsTopic, "cleanup.policy=compact")
	}
	return "", ""
}

// LostPosition is the error of a job that has run before, and no longer knows how far it came.
type LostPosition struct{ Cause, Remedy string }

func (l *LostPosition) Error() string { return l.Cause + ". " + l.Remedy }
