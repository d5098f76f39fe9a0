package replaycmd

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/kafka"
)

// span is the numbers from its first on, and before its second: offsets, or times in milliseconds.
type span [2]int64

func (s span) empty() bool      { return s[0] >= s[1] }
func (s span) has(n int64) bool { return s[0] <= n && n < s[1] }

// around gives the least span that holds both.
func (s span) around(other span) span {
	switch {
	case s.empty():
		return other
	case other.empty():
		return s
	}
	return span{min(s[0], other[0]), max(s[1], other[1])}
}

// spans is a set of offsets. Its spans are in order, and no two of them touch.
type spans []span

func (all spans) has(offset int64) bool {
	return slices.ContainsFunc(all, func(s span) bool { return s.has(offset) })
}

func (all spans) with(added span) spans {
	if added.empty() {
		return all
	}
	var before, after spans
	for _, s := range all {
		switch {
		case s[1] < added[0]:
			before = append(before, s)
		case s[0] > added[1]:
			after = append(after, s)
		default:
			added = added.around(s)
		}
	}
	return slices.Concat(before, spans{added}, after)
}

// offsets is a set of offsets in any topics. It goes by "topic:topic id", so a recreated topic starts afresh, and then
// by partition.
type offsets map[string]map[int32]spans

func topicKey(e kafka.Extent) string { return e.Topic + ":" + e.TopicID }

// add takes in the offsets of some extents.
func (o offsets) add(extents ...kafka.Extent) offsets {
	for _, e := range extents {
		if e.Start >= e.End {
			continue
		}
		key := topicKey(e)
		if o[key] == nil {
			o[key] = map[int32]spans{}
		}
		o[key][e.Partition] = o[key][e.Partition].with(span{e.Start, e.End})
	}
	return o
}

// extents lists the offsets, in no order.
func (o offsets) extents() (all []kafka.Extent) {
	for key, partitions := range o {
		topic, id, _ := strings.Cut(key, ":")
		for partition, spans := range partitions {
			for _, s := range spans {
				all = append(all, kafka.Extent{Topic: topic, TopicID: id, Partition: partition, Start: s[0], End: s[1]})
			}
		}
	}
	return all
}

// of gives the offsets in the partition of an extent.
func (o offsets) of(e kafka.Extent) (found spans) {
	for key, partitions := range o {
		if topic, id, _ := strings.Cut(key, ":"); topic == e.Topic && e.MayBeOf(id) {
			for _, s := range partitions[e.Partition] {
				found = found.with(s)
			}
		}
	}
	return found
}

// split gives the parts of some extents that are among the offsets, and those that are not.
func (o offsets) split(extents ...kafka.Extent) (inside, outside []kafka.Extent) {
	for _, e := range extents {
		for _, s := range o.of(e) {
			from, end := max(s[0], e.Start), min(s[1], e.End)
			if from >= end {
				continue
			}
			if e.Start < from {
				outside = append(outside, e.Between(e.Start, from))
			}
			inside, e.Start = append(inside, e.Between(from, end)), end
		}
		if e.Start < e.End {
			outside = append(outside, e)
		}
	}
	return inside, outside
}

// length counts offsets, some of which are transaction markers.
func length(extents ...kafka.Extent) (n int64) {
	for _, e := range extents {
		n += max(0, e.End-e.Start)
	}
	return n
}
