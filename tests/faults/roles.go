package faults

import (
	"fmt"

	"github.com/sluice/sluice/tests/workload"
)

// roles are the owners' scripts. Each round ends with the owner's rules mended. Owners do not wait for each other, so
// edits that fall between two polls are held together, as in a real team.
var roles = []struct {
	name string
	play func(o *owner, round int)
}{
	{"archive", (*owner).breakAndMend},
	{"billing", (*owner).failAndRollBack},
	{"search", (*owner).swapForBroken},
	{"growth", (*owner).addAndBackfill},
	{"support", (*owner).failAndRetire},
}

// breakAndMend never has a rule fail. So the job itself must write each result of this owner, whatever the others do.
func (o *owner) breakAndMend(int) {
	all, web := o.table.All, o.table.Web
	holdBoth := func() {
		o.store(o.edit(all, workload.Sound), o.edit(web, workload.Broken))
		o.awaitHeld(web)
	}
	for _, way := range o.Perm(3) {
		holdBoth()
		switch held := &all.Edits[len(all.Edits)-1]; way {
		case 0: // The good half is replaced, and so never runs.
			held.Never = true
			o.store(o.edit(all, workload.Sound), o.edit(web, workload.Sound))
		case 1: // The good half is released.
			held.From = o.passedBelow()
			o.store(o.edit(web, workload.Sound))
		case 2:
			held.From = o.passedBelow()
			o.rollBack(web)
		}
		o.awaitInForce(all, web)
	}
}

// failAndRollBack has the rules fail on which others depend: by `matched`, and by `stop`.
func (o *owner) failAndRollBack(int) {
	leaders, flaws := []*workload.Duty{o.table.Large, o.table.Empty}, []workload.Flaw{workload.Failing, workload.Refused}
	first, flaw := o.IntN(2), o.IntN(2)
	rolledBack, mended := leaders[first], leaders[1-first]
	o.store(o.edit(rolledBack, flaws[flaw]), o.edit(mended, flaws[1-flaw]))
	o.awaitInForce(rolledBack, mended)
	o.rollBack(rolledBack)
	o.awaitInForce(rolledBack)
	o.replay("--rule", rolledBack.Last().Rule)
	o.store(o.edit(mended, workload.Sound))
	o.awaitInForce(mended)
	o.interrupt(replayCommand())
	o.replay()
}

// swapForBroken disables a rule and adds its broken successor in one transaction. Each record must get the result of one.
func (o *owner) swapForBroken(round int) {
	d := o.table.Index
	old := d.Row(d.Last())
	old.Disabled = true
	o.store(old, o.editAs(fmt.Sprint(d.Name, "-", round+1), d, workload.Broken))
	o.awaitHeld(d)
	o.awaitStopped(d, old.ID)
	o.replay()
	o.store(o.edit(d, workload.Sound))
	// These letters name the two rules of this swap, so all must be replayed before the next disables the second.
	o.await("every partition to run "+d.Last().Rule, func() bool { least, _ := o.reach(d); return least > 0 })
	o.replay()
	o.count(&o.activity.Swaps)
}

// addAndBackfill adds a rule that fails on some records, so that its backfill leaves letters too.
func (o *owner) addAndBackfill(round int) {
	d := o.add(fmt.Sprint("trial-", round), workload.Failing)
	o.interrupt(backfillCommand(d))
	o.backfill(d)
	o.store(o.edit(d, workload.Sound))
	o.awaitInForce(d)
	o.replay()
}

// failAndRetire disables a rule for good while letters owe it. They must stay, and give no result.
func (o *owner) failAndRetire(round int) {
	d := o.table.Contacts
	if round > 0 {
		d = o.add(fmt.Sprint("contacts-", round), workload.Sound)
		o.backfill(d)
	}
	o.store(o.edit(d, workload.Failing))
	o.awaitInForce(d)
	// The disabled row has a sound text, so a replay that ran it all the same would show.
	row := o.edit(d, workload.Sound)
	row.Disabled, d.Edits[len(d.Edits)-1].Never = true, true
	d.Retired, d.DueBelow = true, o.passedBelow()
	o.store(row)
	o.awaitStopped(d, row.ID)
	o.replay()
	o.count(&o.activity.Retirements)
}
