package kafka

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/internal/record"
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
			if !record.LegalTopic(name) {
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
		return s.pattern.MatchString(topic) && !isInternal(topic)
	}
	_, found := slices.BinarySearch(s.names, topic)
	return found
}

// Names gives the topics in order, and nil where they are chosen by a pattern.
func (s Subscription) Names() []string { return s.names }

func (s Subscription) options() []kgo.Opt {
	if s.pattern == nil {
		return []kgo.Opt{kgo.ConsumeTopics(s.names...)}
	}
	ours := "^(?:" + regexp.QuoteMeta(DefaultCursorTopic) + "|" + regexp.QuoteMeta(JobsTopic) + ")$"
	return []kgo.Opt{kgo.ConsumeRegex(), kgo.ConsumeTopics(s.pattern.String()), kgo.ConsumeExcludeTopics("^__", ours)}
}
