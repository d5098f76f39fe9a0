package txn

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/record"
)

// fate is what the pipeline and the sink make of a record.
type fate string

const (
	gap      fate = "gap" // no record, but it moves the position
	dropped  fate = "dropped"
	single   fate = "single"
	triple   fate = "triple"
	flagged  fate = "flagged"  // a processor fails its second result
	homeless fate = "homeless" // its second result is for a missing topic, which Check knows
	invalid  fate = "invalid"  // only Commit finds out that the sink does not take its second result
)

const (
	missingTopic = "missing"
	pickyTopic   = "picky"
)

func (f fate) fails() bool { return f == flagged || f == homeless || f == invalid }

// values gives those of a record's results.
func (f fate) values() []string {
	switch f {
	case gap, dropped:
		return nil
	case single:
		return []string{"a"}
	}
	return []string{"a", "b", "c"}
}

type simRecord struct {
	fate    fate
	arrives time.Time
}

// makeRecords has the records arrive in bursts, for as long as the faults last.
func (s *simulation) makeRecords() {
	s.partitions = []record.Partition{partitionA, partitionB, {Topic: "other"}}[:1+s.rng.IntN(3)]
	fates := append(slices.Repeat([]fate{gap, dropped, dropped, single, triple}, 1+s.rng.IntN(8)), flagged, homeless, invalid)
	if s.cursors {
		s.partitions = []record.Partition{{}}
	}
	for _, partition := range s.partitions {
		arrives := s.began
		for range 40 {
			if s.rng.IntN(8) == 0 {
				arrives = arrives.Add(s.about(faultyFor / 6))
			}
			s.records[partition] = append(s.records[partition], simRecord{fates[s.rng.IntN(len(fates))], arrives})
		}
	}
}

// entryAt puts the index in the value, since a polled row has no offset.
func (s *simulation) entryAt(partition record.Partition, index int) *record.Entry {
	entry := &record.Entry{Topic: partition.Topic, Partition: partition.Index, Value: []byte(strconv.Itoa(index))}
	if !s.cursors {
		entry.Offset = int64(index)
	}
	return entry
}

func indexOf(entry *record.Entry) int { return number(entry.Value) }

// positionAt gives the position that follows so many records.
func (s *simulation) positionAt(index int) record.Position {
	if s.cursors {
		return record.Position{Cursor: []byte(strconv.Itoa(index))}
	}
	return record.Position{Offset: int64(index)}
}

func (s *simulation) indexAt(position record.Position) int {
	if s.cursors {
		return number(position.Cursor)
	}
	return int(position.Offset)
}

// number gives -1 for what is no number, which no check lets pass.
func number(text []byte) int {
	n, err := strconv.Atoi(string(text))
	if err != nil {
		return -1
	}
	return n
}

// resultsOf gives the first result to one output, and the others to the second.
func (s *simulation) resultsOf(entry *record.Entry) (results []Result) {
	f := s.records[record.PartitionOf(entry)][indexOf(entry)].fate
	for i, value := range f.values() {
		results = append(results, Result{Entry: record.Entry{Topic: "out", Value: []byte(value)}, Original: entry, Output: s.outputs[min(i, 1)]})
		if s.owners != nil {
			results[i].Owner = &s.owners[i]
		}
	}
	switch {
	case s.mended:
	case f == flagged:
		results[1].Err = errors.New("flagged")
	case f == homeless:
		results[1].Entry.Topic = missingTopic
	case f == invalid:
		results[1].Entry.Topic = pickyTopic
	}
	return results
}

func (s *simulation) hasDeadLetters() bool {
	return slices.Contains(s.outputs, fakeOutput{takesLetters: true})
}

// outcome is a result or a dead letter, as the checks compare it.
type outcome struct {
	index int // of its record
	value string
}

const dead = "dead"

// owedOf gives what a record is owed. Only a letter that was made with it has its Backfill.
func (s *simulation) owedOf(entries []*record.Entry) map[*record.Entry]record.Owed {
	if !s.replays {
		return nil
	}
	owed := map[*record.Entry]record.Owed{}
	for _, entry := range entries {
		owed[entry] = record.Owed{Rules: []string{"a", "b", "c"}, Backfill: true}
	}
	return owed
}

func deadOwing(owed record.Owed) string { return fmt.Sprint(dead, owed.Rules, owed.Backfill) }

func (o outcome) String() string { return fmt.Sprint(o.index, o.value) }

func outcomeOf(r Result) outcome {
	if r.DeadLetter && bytes.Equal(r.Entry.Value, r.Original.Value) {
		letter, _ := record.ReadDeadLetter(&r.Entry)
		return outcome{indexOf(r.Original), deadOwing(letter.Owed)}
	}
	return outcome{indexOf(r.Original), string(r.Entry.Value)}
}

// due gives what the sink must hold once a partition's first n records have passed.
func (s *simulation) due(partition record.Partition, n int) (outcomes []outcome) {
	for i, r := range s.records[partition][:n] {
		switch {
		case len(s.outputs) == 0:
		case r.fate.fails() && s.hasDeadLetters() && s.owners != nil:
			letter := deadOwing(record.Owed{Rules: []string{"b"}, Backfill: s.replays})
			outcomes = append(outcomes, outcome{i, "a"}, outcome{i, "c"}, outcome{i, letter})
		case r.fate.fails() && s.hasDeadLetters():
			outcomes = append(outcomes, outcome{i, deadOwing(record.Owed{})})
		default:
			for _, value := range r.fate.values() {
				outcomes = append(outcomes, outcome{i, value})
			}
		}
	}
	return outcomes
}

func (s *simulation) describeRecords() string {
	var text strings.Builder
	for _, partition := range s.partitions {
		fmt.Fprintf(&text, "%s has", partition)
		for i, r := range s.records[partition] {
			fmt.Fprintf(&text, " %d=%s", i, r.fate)
		}
		text.WriteString("\n")
	}
	return text.String()
}
