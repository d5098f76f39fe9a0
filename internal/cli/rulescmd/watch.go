package rulescmd

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/rules"
	"github.com/sluice/sluice/internal/rules/jsonscan"
)

// watch looks at sampled records for the mistakes in new and changed rules that fail no record: a misspelled field is
// only nil, and a misspelled topic matches nothing.
type watch struct {
	rules    []watchedRule
	sources  map[string]*watchedSource   // It is keyed by source_topic, so that rules which share one share the work.
	matching map[string][]*watchedSource // It is keyed by a record's topic.
	written  map[string]map[string]bool  // It has the topics of each watched rule's results.
	tape     jsonscan.Tape
}

type watchedRule struct {
	rules.Rule
	fields []rules.Field // It holds those that the rule did not read before.
}

type watchedSource struct {
	records int
	tried   bool                   // Some record could have shown a new failure.
	unseen  map[string]rules.Field // It is keyed by label.
}

func newWatch(before, after []rules.Rule, env rules.Env) (*watch, error) {
	w := &watch{sources: map[string]*watchedSource{}, matching: map[string][]*watchedSource{}, written: map[string]map[string]bool{}}
	earlier := map[string]rules.Rule{}
	for _, rule := range before {
		earlier[rule.ID] = rule
	}
	for _, rule := range after {
		if !rule.Enabled || rule == earlier[rule.ID] {
			continue
		}
		fields, err := newFields(earlier[rule.ID], rule, env)
		if err != nil {
			return nil, err
		}
		if w.sources[rule.SourceTopic] == nil {
			w.sources[rule.SourceTopic] = &watchedSource{unseen: map[string]rules.Field{}}
		}
		for _, field := range fields {
			w.sources[rule.SourceTopic].unseen[field.Label] = field
		}
		w.rules, w.written[rule.ID] = append(w.rules, watchedRule{rule, fields}), map[string]bool{}
	}
	return w, nil
}

// newFields leaves out what the rule has read all along, so that a rare field needs --force only once.
func newFields(before, after rules.Rule, env rules.Env) ([]rules.Field, error) {
	fields, err := rules.FieldsOf(after, env)
	if err != nil || before.SourceTopic != after.SourceTopic {
		return fields, err
	}
	known, err := rules.FieldsOf(before, env)
	return slices.DeleteFunc(fields, func(field rules.Field) bool {
		return slices.ContainsFunc(known, func(old rules.Field) bool { return old.Label == field.Label })
	}), err
}

// see takes a record with its new results. One that fails whole under the old rules too would hide a new failure.
func (w *watch) see(entry *record.Entry, results []record.Record, failsUnderBoth bool) {
	for _, result := range results {
		if topics := w.written[result.Rule]; topics != nil && result.Target != "" {
			topics[result.Target] = true
		}
	}
	var fields fieldTree // A value that is not JSON has none.
	if value, err := scanJSON(&w.tape, strings.TrimPrefix(string(entry.Value), "\ufeff")); err == nil {
		fields = newFieldTree(value)
	}
	for _, source := range w.sourcesOf(entry.Topic) {
		source.records++
		source.tried = source.tried || !failsUnderBoth
		maps.DeleteFunc(source.unseen, func(_ string, field rules.Field) bool { return fields.has(field.Keys) })
	}
}

func (w *watch) sourcesOf(topic string) []*watchedSource {
	sources, known := w.matching[topic]
	if known {
		return sources
	}
	for pattern, source := range w.sources {
		if rules.MatchesTopic(pattern, topic) {
			sources = append(sources, source)
		}
	}
	w.matching[topic] = sources
	return sources
}

func (w *watch) objections() (objections []string) {
	for _, rule := range w.rules {
		source := w.sources[rule.SourceTopic]
		if source.records == 0 {
			objections = append(objections, fmt.Sprintf("rule %q was not tried: no sampled record is from its source_topic %q", rule.ID, rule.SourceTopic))
			continue
		}
		if !source.tried {
			objections = append(objections, fmt.Sprintf("rule %q was not tried: each sampled record of its topic fails, as it did before", rule.ID))
		}
		var named [][]string
		for _, field := range rule.fields { // A field comes before those below it, which need no mention if it is missing.
			isAbove := func(keys []string) bool {
				return len(keys) < len(field.Keys) && slices.Equal(keys, field.Keys[:len(keys)])
			}
			if _, unseen := source.unseen[field.Label]; unseen && !slices.ContainsFunc(named, isAbove) {
				named = append(named, field.Keys)
				objections = append(objections, fmt.Sprintf("rule %q reads %s, which no sampled record of its topic has (%d sampled)", rule.ID, field.Label, source.records))
			}
		}
	}
	return objections
}

// targets gives the ids of the watched rules by each topic that they name, or have computed for a sampled record.
func (w *watch) targets(set *rules.Ruleset) map[string][]string {
	for topic, ids := range set.FixedTargets() {
		for _, id := range ids {
			if topics := w.written[id]; topics != nil {
				topics[topic] = true
			}
		}
	}
	targets := map[string][]string{}
	for _, rule := range w.rules {
		for topic := range w.written[rule.ID] {
			targets[topic] = append(targets[topic], rule.ID)
		}
	}
	return targets
}

// fieldTree holds the names of an object's fields, at every depth. A field that is null is there too.
type fieldTree map[string]fieldTree

func newFieldTree(node jsonNode) fieldTree {
	if !node.isObject() {
		return nil
	}
	tree := fieldTree{}
	for _, member := range node.members() {
		tree[member.key()] = newFieldTree(member)
	}
	return tree
}

func (t fieldTree) has(keys []string) (found bool) {
	for _, key := range keys {
		if t, found = t[key]; !found {
			return false
		}
	}
	return true
}
