package replaycmd

import (
	"math"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/record"
)

// backfills is what has been backfilled, by rule.
type backfills map[string]*backfilled

// flags are the bounds of a backfill as they were given.
type flags struct {
	From string `json:"from"`
	To   string `json:"to,omitempty"`
}

type backfilled struct {
	flags         // of the latest backfill
	Range offsets `json:"range"` // what they came to at its first run

	Done offsets `json:"done"` // by all backfills of the rule
	// Times spans the records that were run, under the keys of Done. A letter has no topic id, so only its time tells
	// that it is of an earlier or a later topic of the same name.
	Times map[string]span `json:"times"`
}

func (all backfills) isWhole() bool {
	for _, b := range all {
		if b == nil || b.Done == nil || b.Times == nil {
			return false
		}
	}
	return all != nil
}

func (all backfills) of(rule string) *backfilled {
	if all[rule] == nil {
		all[rule] = &backfilled{Done: offsets{}, Times: map[string]span{}}
	}
	return all[rule]
}

func (b *backfilled) note(read kafka.Extent, times span) {
	b.Done.add(read)
	if key := topicKey(read); !times.empty() {
		b.Times[key] = b.Times[key].around(times)
	}
}

// keyCovering gives the key in Done under which a record was backfilled, or "".
func (b *backfilled) keyCovering(original *record.Entry) string {
	for key, partitions := range b.Done {
		if topic, _, _ := strings.Cut(key, ":"); topic == original.Topic &&
			partitions[original.Partition].has(original.Offset) && b.Times[key].has(original.Timestamp.UnixMilli()) {
			return key
		}
	}
	return ""
}

// covering lists the rules that were backfilled for a record.
func (all backfills) covering(original *record.Entry) (rules []string) {
	for rule, b := range all {
		if b.keyCovering(original) != "" {
			rules = append(rules, rule)
		}
	}
	slices.Sort(rules)
	return rules
}

// ruleTopic is a rule, and a key in its Done.
type ruleTopic struct{ rule, key string }

// expired lists the entries whose records their topic no longer holds. Once no letter needs one, it can be forgotten.
func (all backfills) expired(sources []kafka.Extent) map[ruleTopic]bool {
	held, read := offsets{}, map[string]bool{}
	for _, e := range sources {
		held.add(e.Between(e.Start, math.MaxInt64))
		read[e.Topic] = true
	}
	expired := map[ruleTopic]bool{}
	for rule, b := range all {
		for key, partitions := range b.Done {
			topic, _, _ := strings.Cut(key, ":")
			if still, _ := held.split(offsets{key: partitions}.extents()...); read[topic] && len(still) == 0 {
				expired[ruleTopic{rule, key}] = true
			}
		}
	}
	return expired
}

func (all backfills) forget(entries map[ruleTopic]bool) {
	for entry := range entries {
		b := all[entry.rule]
		delete(b.Done, entry.key)
		delete(b.Times, entry.key)
		if len(b.Done) == 0 {
			delete(all, entry.rule)
		}
	}
}
