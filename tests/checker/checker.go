// Package checker compares what a read_committed consumer sees with what a workload says is due.
// It shares no code with Sluice, and looks at every result.
package checker

import (
	"fmt"
	"math/bits"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/tests/workload"
)

// A Checker takes the records of each target partition in order, and the partitions in any order.
type Checker struct {
	workload workload.Workload
	prefix   string
	sources  []source
	last     map[route]position
	values   comparer
	findings Findings
}

// source is what has been seen of one source record.
type source struct {
	due, seen uint16 // a bit for each result
	stamp     uint16
	torn      bool // its results cannot all have come from one pass
}

// A route leads from a source partition to a target partition. Order holds along each.
type route struct {
	sourcePartition int
	topic           string
	partition       int32
}

type position struct{ record, result int }

// New gives a checker for the first n records of a workload whose targets have the given prefix.
func New(w workload.Workload, prefix string, n int) *Checker {
	return &Checker{workload: w, prefix: prefix, sources: make([]source, n), last: map[route]position{}}
}

// Observe takes one committed record of a target.
func (c *Checker) Observe(r *kgo.Record) {
	c.findings.Results++
	i := c.workload.Feed.Number(r.Value)
	switch {
	case i >= workload.FirstAborted:
		c.note(&c.findings.Aborted, "aborted", r)
	case i < 0 || i >= len(c.sources):
		c.note(&c.findings.Wrong, "wrong", r)
	default:
		c.observeResultOf(i, r)
	}
}

func (c *Checker) observeResultOf(i int, r *kgo.Record) {
	s, due := &c.sources[i], c.workload.Results(i)
	s.due = 1<<len(due) - 1
	j := c.match(r, due, s.seen)
	if j < 0 {
		c.note(&c.findings.Wrong, "wrong", r)
		s.torn = s.torn || len(due) == 1 && due[0].Topic == workload.DeadLetters
		return
	}
	if s.seen&(1<<j) != 0 {
		c.note(&c.findings.Duplicated, "duplicated", r)
		return
	}
	stamp := stampOf(r)
	s.torn = s.torn || s.seen != 0 && stamp != s.stamp
	s.seen, s.stamp = s.seen|1<<j, stamp

	if len(r.Key) > 0 && javaPartition(r.Key, workload.TargetPartitions) != r.Partition {
		c.note(&c.findings.Misplaced, "misplaced", r)
	}
	way := route{i % c.workload.Feed.TotalPartitions(), r.Topic, r.Partition}
	if last := c.last[way]; i < last.record || i == last.record && j < last.result {
		c.note(&c.findings.Reordered, "reordered", r)
	}
	c.last[way] = position{i, j}
}

// match says which of the due results r is, or gives -1. Of equal ones it takes the first that is not yet seen.
func (c *Checker) match(r *kgo.Record, due []workload.Result, seen uint16) int {
	topic, found := strings.TrimPrefix(r.Topic, c.prefix), -1
	for j, result := range due {
		if result.Topic == topic && result.Key == string(r.Key) && c.values.same(r.Value, result.Value()) {
			found = j
			if seen&(1<<j) == 0 {
				break
			}
		}
	}
	return found
}

// Finish ends the check. Consumed says whether record i's offset is committed; nil means that all are.
func (c *Checker) Finish(consumed func(i int) bool) Findings {
	for i, s := range c.sources {
		if consumed != nil && !consumed(i) {
			if s.seen != 0 { // the next start would write them again
				c.noteSource(&c.findings.Partial, 1, "has results but no committed offset", i)
			}
			continue
		}
		if s.due == 0 {
			s.due = 1<<len(c.workload.Results(i)) - 1
		}
		missing := bits.OnesCount16(s.due &^ s.seen)
		if missing > 0 {
			c.noteSource(&c.findings.Lost, missing, "lost results", i)
		}
		if s.torn || missing > 0 && s.seen != 0 {
			c.noteSource(&c.findings.Partial, 1, "is partial", i)
		}
	}
	return c.findings
}

func (c *Checker) note(count *int, kind string, r *kgo.Record) {
	*count++
	if *count <= examplesPerKind {
		c.findings.Examples = append(c.findings.Examples,
			fmt.Sprintf("%s: %s:%d:%d key %q value %.300s headers %.200q", kind, r.Topic, r.Partition, r.Offset, r.Key, r.Value, r.Headers))
	}
}

func (c *Checker) noteSource(count *int, n int, what string, i int) {
	if *count < examplesPerKind {
		topic, partition := c.workload.Feed.Place(i)
		c.findings.Examples = append(c.findings.Examples, fmt.Sprintf("record %d of %s:%d %s", i, topic, partition, what))
	}
	*count += n
}

func stampOf(r *kgo.Record) uint16 {
	for _, header := range r.Headers {
		if header.Key == workload.StampHeader {
			return uint16(murmur2(header.Value))
		}
	}
	return 0
}
