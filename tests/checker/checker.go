// Package checker compares what a read_committed consumer sees with what a workload says is due.
// It shares no code with Sluice, and looks at every result.
package checker

import (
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
	routes   routes
	values   comparer
	findings Findings
}

// source is what has been seen of one source record.
type source struct {
	due, seen uint16 // a bit for each result
	stamp     uint16
	torn      bool // its results cannot all have come from one pass
}

// New gives a checker for the first n records of a workload whose targets have the given prefix.
func New(w workload.Workload, prefix string, n int) *Checker {
	return &Checker{workload: w, prefix: prefix, sources: make([]source, n), routes: routes{}}
}

// Observe takes one committed record of a target.
func (c *Checker) Observe(r *kgo.Record) {
	c.findings.Results++
	i := c.workload.Feed.Number(r.Value)
	switch {
	case i >= workload.FirstAborted:
		c.findings.note(&c.findings.Aborted, "aborted", r)
	case i < 0 || i >= len(c.sources):
		c.findings.note(&c.findings.Wrong, "wrong", r)
	default:
		c.observeResultOf(i, r)
	}
}

func (c *Checker) observeResultOf(i int, r *kgo.Record) {
	s, due := &c.sources[i], c.workload.Results(i)
	s.due = 1<<len(due) - 1
	j := c.match(r, due, s.seen)
	if j < 0 {
		c.findings.note(&c.findings.Wrong, "wrong", r)
		s.torn = s.torn || len(due) == 1 && due[0].Topic == workload.DeadLetters
		return
	}
	if s.seen&(1<<j) != 0 {
		c.findings.note(&c.findings.Duplicated, "duplicated", r)
		return
	}
	stamp := stampOf(r)
	s.torn = s.torn || s.seen != 0 && stamp != s.stamp
	s.seen, s.stamp = s.seen|1<<j, stamp

	c.routes.follow(r, i%c.workload.Feed.TotalPartitions(), position{i, j}, &c.findings)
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
				c.findings.noteSource(&c.findings.Partial, 1, "has results but no committed offset", c.workload.Feed, i)
			}
			continue
		}
		if s.due == 0 {
			s.due = 1<<len(c.workload.Results(i)) - 1
		}
		missing := bits.OnesCount16(s.due &^ s.seen)
		if missing > 0 {
			c.findings.noteSource(&c.findings.Lost, missing, "lost results", c.workload.Feed, i)
		}
		if s.torn || missing > 0 && s.seen != 0 {
			c.findings.noteSource(&c.findings.Partial, 1, "is partial", c.workload.Feed, i)
		}
	}
	return c.findings
}

func stampOf(r *kgo.Record) uint16 {
	for _, header := range r.Headers {
		if header.Key == workload.StampHeader {
			return uint16(murmur2(header.Value))
		}
	}
	return 0
}
