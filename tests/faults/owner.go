package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/tests/workload"
)

const (
	lookEvery = 200 * time.Millisecond
	// exposure is the fewest records that pass while a text is in force or held, so that it cannot go untried.
	exposure = 300
)

// An owner is one of the people who share the table. After its first error, its steps do nothing.
type owner struct {
	*team
	*rand.Rand
	ctx      context.Context
	name     string
	commands int // that it has started
	err      error
}

func (o *owner) fail(err error) {
	if err != nil && o.err == nil {
		o.err = fmt.Errorf("owner %s: %w", o.name, err)
	}
}

// edit notes a new text for the rule that does a duty, and gives its row.
func (o *owner) edit(d *workload.Duty, flaw workload.Flaw) workload.Rule {
	return o.editAs(d.Last().Rule, d, flaw)
}

func (o *owner) editAs(rule string, d *workload.Duty, flaw workload.Flaw) workload.Rule {
	e := workload.Edit{Rule: rule, Number: len(d.Edits), Flaw: flaw, Never: flaw == workload.Broken, From: o.passedBelow()}
	if flaw == workload.Failing || flaw == workload.Refused {
		e.Tenths = 1 + o.IntN(9) // A few results are left, to show that the text is in force.
	}
	d.Edits = append(d.Edits, e)
	return d.Row(e)
}

// store writes rows in one transaction, after a pause in which others may write theirs.
func (o *owner) store(rows ...workload.Rule) {
	sleep(o.ctx, time.Duration(o.Int64N(int64(time.Second))))
	if o.err != nil {
		return
	}
	var texts []string
	for _, row := range rows {
		texts = append(texts, fmt.Sprintf("%s (enabled %t) as %s if %s", row.ID, !row.Disabled, row.Transform, row.Filter))
	}
	o.logf("%s stores at record %d: %s", o.name, o.sent(), strings.Join(texts, "; "))
	o.fail(o.rules.Store(rows...))
	o.count(&o.activity.Edits)
}

// add gives the owner a new duty, and waits until the job runs it.
func (o *owner) add(name string, flaw workload.Flaw) *workload.Duty {
	d := workload.NewDuty(name, o.name, o.IntN(3))
	d.Added = true
	o.notesLock.Lock()
	o.table.Duties = append(o.table.Duties, d)
	o.notesLock.Unlock()
	o.store(o.editAs(name, d, flaw))
	o.awaitInForce(d)
	return d
}

func (o *owner) sent() int { return int(o.fed.Load()) }

func (o *owner) await(what string, holds func() bool) {
	for deadline := time.Now().Add(stallLimit); o.err == nil && !holds(); sleep(o.ctx, lookEvery) {
		o.fail(o.ctx.Err())
		if time.Now().After(deadline) {
			o.fail(fmt.Errorf("waited %s in vain for %s", stallLimit, what))
		}
	}
}

// awaitInForce waits until the job has run the duties' last texts for a while.
func (o *owner) awaitInForce(duties ...*workload.Duty) {
	for _, more := range []int{0, exposure} {
		past := o.sent() + more
		for _, d := range duties {
			o.await(fmt.Sprintf("results of text %d of %s", d.Last().Number, d.Name), func() bool { _, most := o.reach(d); return most > past })
		}
	}
}

// awaitHeld waits until a replica says that the duty's rule is broken, and then for the job to go on for a while.
func (o *owner) awaitHeld(d *workload.Duty) {
	rule := d.Last().Rule
	o.await(rule+" to be held", func() bool {
		return slices.ContainsFunc(o.replicas, func(r *replica) bool { return isHeld(r.metrics(), rule, "broken") })
	})
	o.count(&o.activity.Held)
	past := o.sent() + exposure
	o.await("the job to go on while "+rule+" is held", func() bool { return o.passedBelow() > past })
}

// awaitStopped waits until each replica has said that it no longer runs a rule. None may run it again, even after a restart.
func (o *owner) awaitStopped(d *workload.Duty, rule string) {
	running := slices.Clone(o.replicas)
	o.await("every replica to stop "+rule, func() bool {
		running = slices.DeleteFunc(running, func(r *replica) bool {
			page := r.metrics()
			return isHeld(page, rule, "withdrawn") || hasSeries(page, "sluice_rules_enabled", fmt.Sprintf("rule=%q", rule), 0)
		})
		return len(running) == 0
	})
	if d.GoneFrom == nil {
		d.GoneFrom = map[string]int{}
	}
	d.GoneFrom[rule] = o.sent()
}

func isHeld(metrics, rule, reason string) bool {
	return hasSeries(metrics, "sluice_rules_held", fmt.Sprintf("reason=%q.*rule=%q", reason, rule), 1)
}

// hasSeries takes a pattern for the labels, which the page has in alphabetical order.
func hasSeries(metrics, name, labels string, value int) bool {
	return regexp.MustCompile(fmt.Sprintf(`(?m)^%s\{.*%s.*\} %d$`, name, labels, value)).MatchString(metrics)
}
