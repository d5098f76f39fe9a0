package kafka

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/internal/telemetry"
	"github.com/sluice/sluice/internal/txn"
)

// Subscription is the topics that an input reads.
type Subscription struct {
	names   []string
	pattern *regexp.Regexp // in place of names
}

// Subscribe takes names or, with patterns, regular expressions that match whole names.
func Subscribe(topics []string, patterns bool) (Subscription, error) {
	if len(topics) == 0 {
		return Subscription{}, fmt.Errorf("name at least one topic")
	}
	if !patterns {
		for _, name := range topics {
			if !txn.LegalTopic(name) {
				return Subscription{}, fmt.Errorf("%q cannot be a topic's name; if it is a pattern, set regexp_topics: true", name)
			}
		}
		return Subscription{names: slices.Compact(slices.Sorted(slices.Values(topics)))}, nil
	}
	for _, pattern := range topics {
		if _, err := regexp.Compile(pattern); err != nil {
			return Subscription{}, err
		}
	}
	pattern, err := regexp.Compile("^(?:(?:" + strings.Join(topics, ")|(?:") + "))$")
	return Subscription{pattern: pattern}, err
}

// Includes says whether the topic is read, if it exists.
func (s Subscription) Includes(topic string) bool {
	if s.pattern != nil {
		return s.pattern.MatchString(topic) && !strings.HasPrefix(topic, "__") && topic != txn.DefaultCursorTopic
	}
	_, found := slices.BinarySearch(s.names, topic)
	return found
}

func (s Subscription) options() []kgo.Opt {
	if s.pattern == nil {
		return []kgo.Opt{kgo.ConsumeTopics(s.names...)}
	}
	return []kgo.Opt{kgo.ConsumeRegex(), kgo.ConsumeTopics(s.pattern.String()), kgo.ConsumeExcludeTopics("^__", "^"+regexp.QuoteMeta(txn.DefaultCursorTopic)+"$")}
}

// TopicsConfig holds the settings of a feed of topics.
type TopicsConfig struct {
	Connection
	Subscription
	Group, InstanceID string
	Start             Start
	Log               telemetry.Logger
	Meter             *telemetry.Meter
}

// topics implements txn.Feed for the partitions that a consumer group gives to this replica.
type topics struct {
	TopicsConfig
	group   *group
	started bool                // the group's first positions are committed
	first   []txn.Offset        // those, while they are being committed
	ids     map[string][16]byte // of each topic, when it was last seen
	reading string              // what the log last said is being read
	quiet   telemetry.Quiet
	lagAt   time.Time // when it was last measured
}

// NewTopics gives a feed that connects when it is opened.
func NewTopics(conf TopicsConfig) txn.Feed {
	return &topics{
		TopicsConfig: conf, lagAt: time.Now(), ids: map[string][16]byte{},
		group: newGroup(conf.Connection, conf.Group, conf.InstanceID, conf.Log, conf.options()...),
	}
}

func (f *topics) Job() string               { return f.Group }
func (f *topics) Reads(topic string) bool   { return f.Includes(topic) }
func (f *topics) Close(ctx context.Context) { f.group.close(ctx) }

func (f *topics) Open(ctx context.Context) (txn.Share, error) {
	budget := newFetchBudget()
	client, err := f.dial(ctx, budget.options()...)
	if err != nil {
		return nil, err
	}
	var share txn.Share
	if err = f.prepare(ctx, client.Client); err == nil {
		share, err = f.group.openShare(ctx, client, func(ctx context.Context, t *tenure) (txn.Share, error) {
			return f.openFetcher(ctx, t, budget)
		})
	}
	if err != nil {
		client.Close()
	}
	return share, err
}

// prepare does what comes before joining. With no topic to read, the client would wait to join in silence.
func (f *topics) prepare(ctx context.Context, client *kgo.Client) error {
	meta, err := f.existing(ctx, client)
	if err != nil {
		return err
	}
	if !f.started {
		if err := f.commitFirst(ctx, client, meta); err != nil {
			return fmt.Errorf("first positions of group %s: %w", f.Group, err)
		}
		f.started = true
	}
	switch {
	case len(meta.topics) > 0:
		return nil
	case f.pattern != nil:
		return fmt.Errorf("no topic on %s matches %s", f.Connection, f.pattern)
	}
	return fmt.Errorf("none of the topics %s can be read on %s", strings.Join(f.names, ", "), f.Connection)
}

// existing gives the subscribed topics that there are, and logs the named ones that there are not.
func (f *topics) existing(ctx context.Context, client *kgo.Client) (metadata, error) {
	meta, err := readMetadata(ctx, client, f.names)
	if err != nil {
		return meta, fmt.Errorf("looking up the source topics: %w", err)
	}
	for name, topic := range meta.topics {
		switch {
		case !f.Includes(name) || topic.err == nil:
		case topic.missing():
			f.warnOnce("Source topic %s does not exist. It is read from its start once it does", name)
		case topic.denied():
			f.warnOnce("Not authorized to read topic %s: grant Read and Describe on it", name)
		default:
			return meta, fmt.Errorf("topic %s: %w", name, topic.err)
		}
	}
	maps.DeleteFunc(meta.topics, func(name string, topic topicMetadata) bool { return !f.Includes(name) || topic.err != nil })
	return meta, nil
}

func (f *topics) warnOnce(format string, args ...any) {
	if line := fmt.Sprintf(format, args...); f.quiet.Allow(line) {
		f.Log.Warnf("%s", line)
	}
}

// mark is kept beside an offset, so that it is never applied to a later topic of the same name.
func mark(meta metadata, topic string) string {
	return fmt.Sprintf("%s%x", markPrefix(meta), meta.topics[topic].id)
}

func markPrefix(meta metadata) string { return "sluice " + meta.cluster + " " }
