package rules

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/rules/fault"
)

// checkSourceTopic refuses a pattern that no topic could match.
func checkSourceTopic(pattern string) *Error {
	const onlyStars = "the only wildcard is *, as in events-*"
	if strings.EqualFold(pattern, "null") {
		return errNullAsText()
	}
	if i := strings.Index(pattern, ".*"); i == 0 || i > 0 && strings.ContainsRune("-_", rune(pattern[i-1])) {
		return fault.New(fault.Rule, "this looks like a regular expression").Hinted(onlyStars).At(i)
	}
	for i, r := range pattern {
		if r == '*' || record.IsTopicCharacter(r) {
			continue
		}
		err := errTopicCharacter(r).At(i) // the text before it is ASCII, so i is also an offset in characters
		switch {
		case strings.ContainsRune(",; ", r):
			err.Hint = "a rule has one topic or one pattern: for several, add rules, or use * and test topic in the filter"
		case !strings.ContainsRune("\"'`", r):
			err.Hint = onlyStars
		}
		return err
	}
	if len(strings.ReplaceAll(pattern, "*", "")) > record.MaxTopicLength {
		return errTopicLength()
	}
	return nil
}

// MatchesTopic says whether a rule with that source_topic is for a topic. An empty one is for every topic.
func MatchesTopic(sourceTopic, topic string) bool {
	// path.Match is safe here, as * is the only special character that a pattern can hold. But * does not match
	// a slash, which a topic from an input other than Kafka can have, so slashes are replaced first.
	matches, _ := path.Match(cmp.Or(sourceTopic, "*"), strings.ReplaceAll(topic, "/", "\x00"))
	return matches
}

// errNoRule fails a record whose topic no rule names. Dropping it would silently lose the records of a new topic.
func errNoRule(topic string) *Error {
	if topic == "" {
		return fault.New(fault.NoRule, "the record has no topic, and every rule has a source_topic").
			Hinted("set @%s, or leave a rule's source_topic unset", record.MetaTopic)
	}
	return fault.New(fault.NoRule, "no rule names the topic %q", topic).
		Hinted("add one with that source_topic; a disabled one drops its records")
}

// topicRules are the rules of one topic, in order.
type topicRules struct {
	all     []*rule
	enabled []group
	noRule  *Error // set if no rule names the topic; each of its records then fails with it
	owners  func() []record.Owner
}

// topicIndex finds a topic's rules, so that a record spends no time on the rules of other topics.
type topicIndex struct {
	exact    map[string][]*rule
	patterns map[string][]*rule
	byID     map[string]*rule

	mu     sync.Mutex
	cache  map[string]topicRules
	cached int // rules and topics in cache
}

func (x *topicIndex) build(rules []rule) {
	x.exact, x.patterns = map[string][]*rule{}, map[string][]*rule{}
	x.byID = make(map[string]*rule, len(rules))
	for i := range rules {
		x.byID[rules[i].ID] = &rules[i]
		topic, into := cmp.Or(rules[i].SourceTopic, "*"), x.exact
		if strings.Contains(topic, "*") {
			into = x.patterns
		}
		into[topic] = append(into[topic], &rules[i])
	}
}

func (x *topicIndex) rulesFor(topic string) topicRules {
	const mostCached, topicCost = 1 << 19, 16
	x.mu.Lock()
	defer x.mu.Unlock()
	found, ok := x.cache[topic]
	if ok {
		return found
	}
	found.all = slices.Clone(x.exact[topic])
	for pattern, rules := range x.patterns {
		if MatchesTopic(pattern, topic) {
			found.all = append(found.all, rules...)
		}
	}
	slices.SortFunc(found.all, func(a, b *rule) int { return a.number - b.number })
	found.enabled = groupRules(slices.DeleteFunc(slices.Clone(found.all), func(r *rule) bool { return !r.Enabled }))
	found.owners = lazyOwners(found.all)
	if !slices.ContainsFunc(found.all, (*rule).namesItsTopics) {
		found.noRule = errNoRule(topic)
	}
	if x.cache == nil || x.cached > mostCached {
		x.cache, x.cached = map[string]topicRules{}, 0
	}
	x.cache[strings.Clone(topic)] = found
	x.cached += topicCost + len(found.all)
	return found
}
