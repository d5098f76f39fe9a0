package workload

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
)

// A Duty is what an owner of a shared table wants of the orders: one result for each that it takes. Which those are never
// changes, so the results that are due do not depend on when the owner's edits came into force.
type Duty struct {
	Name, Target string

	// The owner keeps these as it goes, for the checker.
	Edits    []Edit         // in the order in which they were written
	Added    bool           // It came after the job's start, and was backfilled.
	GoneFrom map[string]int // by rule: the first record that was sent after every replica had stopped it
	Retired  bool           // It is disabled for good.
	DueBelow int            // The job had passed the records below this number when it was retired.

	filter   string
	takes    func(order) bool
	priority int
	stop     bool
	leader   *Duty // whose failure withholds it too
}

// An Edit is one text of the rule that does a duty.
type Edit struct {
	Rule   string
	Number int // shows in each result; a rollback repeats an earlier one
	Flaw   Flaw
	Tenths int // of the records, on which a rule fails that is Failing or Refused

	Never bool // It was replaced while its change was held.
	From  int  // The job had passed the records below this number before it could come into force.
}

// A Flaw is what is wrong with a text.
type Flaw int

// The flaws.
const (
	Sound   Flaw = iota
	Broken       // It does not compile.
	Failing      // Its filter fails.
	Refused      // Its results go to a topic that does not exist.
)

// Last gives the text that the table has.
func (d *Duty) Last() Edit { return d.Edits[len(d.Edits)-1] }

// Row gives an edit as the table takes it.
func (d *Duty) Row(e Edit) Rule {
	row := Rule{
		ID: e.Rule, SourceTopic: "${IN}orders-*", Filter: d.filter, Priority: d.priority, Stop: d.stop,
		Transform:   fmt.Sprintf(`{id: this.id, duty: %q, text: %d}`, d.Name, e.Number),
		TargetTopic: "${OUT}" + d.Target, TargetKey: "this.user",
	}
	switch struck := fmt.Sprint("this.user % 10 < ", e.Tenths); e.Flaw {
	case Broken:
		row.Filter += " &&"
	case Failing:
		row.Filter = fmt.Sprintf("(%s ? this.shop * 2 > 0 : true) && %s", struck, d.filter)
	case Refused:
		row.TargetTopic = fmt.Sprintf(`${OUT}{{ %s ? "nowhere" : %q }}`, struck, d.Target)
	}
	return row
}

// Takes says whether record i is to have a result.
func (d *Duty) Takes(i int) bool { return d.takes(newOrder(i)) }

// Result gives what the text with that number makes of record i.
func (d *Duty) Result(i, number int) Result {
	return Result{d.Target, strconv.Itoa(newOrder(i).user), text(`{"id":%d,"duty":%q,"text":%d}`, i, d.Name, number)}
}

// FailsOn says whether the text can give no result for record i.
func (e Edit) FailsOn(i int) bool { return newOrder(i).user%10 < e.Tenths }

// MayOwe says whether the script gives a reason for the job to leave record i's result to a replay: the duty's own rule
// was swapped or has failed on it, or one that it depends on has.
func (d *Duty) MayOwe(i int) bool {
	return slices.ContainsFunc(d.Edits, func(e Edit) bool { return e.FailsOn(i) || e.Rule != d.Last().Rule }) ||
		d.leader != nil && d.leader.MayOwe(i)
}

// A Signature is what a duty's result says of itself.
type Signature struct {
	Record int `json:"id"`
	Duty   string
	Text   int
}

// SignatureOf gives no duty for a value that is not such a result.
func SignatureOf(value []byte) (s Signature) {
	if json.Unmarshal(value, &s) != nil {
		return Signature{}
	}
	return s
}
