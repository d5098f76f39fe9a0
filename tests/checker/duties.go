package checker

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/tests/workload"
)

// A Writer is who committed a record.
type Writer int

// The writers.
const (
	Job        Writer = iota + 1
	Command           // a replay or a backfill
	LastReplay        // It ran after all else, so only the letters that it wrote back are still waiting.
)

// Traffic counts the ways that results have taken, to show that a run has tried each.
type Traffic struct {
	Letters    int // that the job wrote
	Unharmed   int // results that the job wrote beside a letter of the same record
	Replayed   int // results
	Backfilled int // results for records from before their rule
	Kept       int // results that a waiting letter owes for a retired rule
}

// A DutyChecker checks the results of a shared table against what its owners did.
// It takes the records of each target partition in order, and the partitions in any order.
type DutyChecker struct {
	feed    workload.Feed
	prefix  string
	records int
	duties  []*workload.Duty

	results  map[string][]delivery // by duty and record
	lettered []bool                // by record: the job wrote a letter for it
	waiting  map[int][]string      // by record: the rules that its waiting letters owe
	routes   routes
	values   comparer
	findings Findings
	traffic  Traffic
}

// delivery is one result. Its writer is zero until it has been seen.
type delivery struct {
	by   Writer
	text int
}

// ForDuties gives a checker for the first n records of a feed, and duties whose targets have the given prefix.
func ForDuties(feed workload.Feed, duties []*workload.Duty, prefix string, n int) *DutyChecker {
	c := &DutyChecker{
		feed: feed, prefix: prefix, records: n, duties: duties,
		results: map[string][]delivery{}, lettered: make([]bool, n), waiting: map[int][]string{}, routes: routes{},
	}
	for _, d := range duties {
		c.results[d.Name] = make([]delivery, n)
	}
	return c
}

// Observe takes one committed record of a target.
func (c *DutyChecker) Observe(r *kgo.Record, by Writer) {
	f := &c.findings
	f.Results++
	switch i := c.feed.Number(r.Value); {
	case i >= workload.FirstAborted:
		f.note(&f.Aborted, "aborted", r)
	case i < 0 || i >= c.records:
		f.note(&f.Wrong, "wrong", r)
	case r.Topic == c.prefix+workload.DeadLetters:
		c.observeLetter(i, r, by)
	default:
		c.observeResult(i, r, by)
	}
}

func (c *DutyChecker) observeLetter(i int, r *kgo.Record, by Writer) {
	switch f := &c.findings; {
	case !c.values.same(r.Value, c.feed.Value(i)):
		f.note(&f.Wrong, "wrong", r)
	case by == Job && c.lettered[i]:
		f.note(&f.Duplicated, "duplicated", r)
	case by == Job:
		c.lettered[i] = true
		c.traffic.Letters++
	case by == LastReplay:
		owed := owedBy(r)
		c.waiting[i] = append(c.waiting[i], owed...)
		// All else has been mended, so a letter has no other reason to stay.
		if !slices.ContainsFunc(c.duties, func(d *workload.Duty) bool { return d.Retired && slices.Contains(owed, d.Last().Rule) }) {
			f.note(&f.Wrong, "still waits", r)
		}
	}
}

// owedBy gives the rules that a letter names as owed.
func owedBy(letter *kgo.Record) []string {
	var owes struct{ Rules, Swap []string }
	for _, header := range letter.Headers {
		if header.Key == "sluice_owes" {
			_ = json.Unmarshal(header.Value, &owes) // What a damaged header fails to name counts as lost.
		}
	}
	return append(owes.Rules, owes.Swap...)
}

func (c *DutyChecker) observeResult(i int, r *kgo.Record, by Writer) {
	f, signature := &c.findings, workload.SignatureOf(r.Value)
	d, edit, isDue := c.match(i, signature, r)
	if !isDue {
		f.note(&f.Wrong, "wrong", r)
		return
	}
	result := &c.results[d.Name][i]
	if result.by != 0 {
		f.note(&f.Duplicated, "duplicated", r)
		return
	}
	*result = delivery{by, edit.Number}
	if goneFrom, gone := d.GoneFrom[edit.Rule]; gone && i >= goneFrom {
		f.note(&f.Leaked, "leaked", r)
	}
	if edit.Never || by == Job && i < edit.From {
		f.note(&f.Premature, "premature", r)
	}
	if by == Job {
		c.routes.follow(r, i%c.feed.TotalPartitions(), position{record: i}, f)
	} else {
		checkPlace(r, f)
	}
}

// match gives the duty and the first edit that make r of record i, if any do.
func (c *DutyChecker) match(i int, s workload.Signature, r *kgo.Record) (d *workload.Duty, edit workload.Edit, found bool) {
	at := slices.IndexFunc(c.duties, func(d *workload.Duty) bool { return d.Name == s.Duty })
	if at < 0 {
		return nil, edit, false
	}
	d = c.duties[at]
	if at = indexOfText(d.Edits, s.Text); at < 0 {
		return nil, edit, false
	}
	edit, want := d.Edits[at], d.Result(i, s.Text)
	return d, edit, d.Takes(i) && !edit.FailsOn(i) &&
		want.Topic == strings.TrimPrefix(r.Topic, c.prefix) && want.Key == string(r.Key) && c.values.same(r.Value, want.Value())
}

func indexOfText(edits []workload.Edit, number int) int {
	return slices.IndexFunc(edits, func(e workload.Edit) bool { return e.Number == number })
}

// Finish ends the check.
func (c *DutyChecker) Finish() (Findings, Traffic) {
	for _, d := range c.duties {
		for partition := range c.feed.TotalPartitions() {
			var taken []int
			for i := partition; i < c.records; i += c.feed.TotalPartitions() {
				if d.Takes(i) {
					taken = append(taken, i)
				}
			}
			c.checkDeliveries(d, taken)
			c.checkTextsGoForward(d, taken)
		}
	}
	return c.findings, c.traffic
}

// checkDeliveries takes the records of one source partition that are to have the duty's result.
func (c *DutyChecker) checkDeliveries(d *workload.Duty, taken []int) {
	f, results := &c.findings, c.results[d.Name]
	firstByJob, lastByJob := c.records, -1
	for _, i := range taken {
		if results[i].by == Job {
			firstByJob, lastByJob = min(firstByJob, i), i
		}
	}
	for _, i := range taken {
		switch by := results[i].by; {
		case by == Job:
			if c.lettered[i] {
				c.traffic.Unharmed++
			}
		case by != 0 && d.Added && i < firstByJob && !c.lettered[i]:
			c.traffic.Backfilled++
		case by != 0 && (d.Added && i < firstByJob || c.lettered[i] && d.MayOwe(i)):
			c.traffic.Replayed++
		case by != 0:
			f.noteSource(&f.Delayed, 1, "had to wait for its result of "+d.Name, c.feed, i)
		case d.Retired && slices.Contains(c.waiting[i], d.Last().Rule):
			c.traffic.Kept++
		case !d.Retired || i < max(d.DueBelow, lastByJob):
			f.noteSource(&f.Lost, 1, "lost its result of "+d.Name, c.feed, i)
		}
	}
}

// checkTextsGoForward follows the job's results in one source partition through the edits. It may skip some.
func (c *DutyChecker) checkTextsGoForward(d *workload.Duty, taken []int) {
	f, ahead := &c.findings, d.Edits
	for _, i := range taken {
		result := c.results[d.Name][i]
		if result.by != Job || result.text == ahead[0].Number {
			continue
		}
		// A later rollback to this text does not excuse it.
		next := slices.IndexFunc(ahead, func(e workload.Edit) bool { return e.Number == result.text })
		if isRollback := next >= 0 && indexOfText(d.Edits, result.text) < len(d.Edits)-len(ahead); next < 0 || isRollback && i < ahead[next].From {
			f.noteSource(&f.Regressed, 1, fmt.Sprintf("has text %d of %s after text %d", result.text, d.Name, ahead[0].Number), c.feed, i)
		} else {
			ahead = ahead[next:]
		}
	}
}
