package faults

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice/sluice/tests/proxy"
	"github.com/sluice/sluice/tests/workload"
)

// comeBackLater matches the refusals that another owner's broken rule, or a replica that lags, rightly causes for a while.
var comeBackLater = regexp.MustCompile(`a change to rule "[^"]+" is held|If the rule is new, wait|what is written would wait`)

// summary matches the line in which a command says what it has done.
var summary = regexp.MustCompile(`(?m)^(Replayed|Backfilled|No|Wrote) .*`)

// rollBack expects `rules rollback` to bring back the duty's text before the last.
func (o *owner) rollBack(d *workload.Duty) {
	earlier := d.Edits[len(d.Edits)-2]
	earlier.From = o.passedBelow()
	d.Edits = append(d.Edits, earlier)
	o.command("rules", "rollback", earlier.Rule, "--table", "rules")
	o.count(&o.activity.Rollbacks)
}

func (o *owner) replay(flags ...string) {
	o.command(append([]string{"replay"}, flags...)...)
	o.count(&o.activity.Replays)
}

func backfillOf(d *workload.Duty) []string {
	return []string{"backfill", "--rule", d.Last().Rule, "--from", "earliest"}
}

func (o *owner) backfill(d *workload.Duty) {
	o.command(backfillOf(d)...)
	o.count(&o.activity.Backfills)
}

// command runs a command until it has succeeded.
func (o *owner) command(words ...string) {
	o.await("sluice "+words[0]+" to be accepted", func() bool { return o.try(words, nil) })
}

// interrupt kills a command at a step of its first transaction. The broker still gets that request, so a commit may go through.
func (o *owner) interrupt(words ...string) {
	step := []kmsg.Key{kmsg.Produce, kmsg.EndTxn}[o.IntN(2)]
	o.await("sluice "+words[0]+" to be accepted", func() bool { return o.try(words, &step) })
}

// try runs a command once, on the packed or the unpacked config. It gives false if the command is to be run again.
func (o *owner) try(words []string, killAt *kmsg.Key) bool {
	name := 2 // The config comes after the words that name the command.
	if words[0] != "rules" {
		name = 1
		o.turn.Lock()
		defer o.turn.Unlock()
	}
	link, err := proxy.Kafka(o.client.Seeds...)
	if o.fail(err); err != nil {
		return false
	}
	defer link.Close()
	trap := &proxy.Trap{} // It never springs.
	if killAt != nil {
		trap = link.Hold(*killAt)
		defer trap.Release()
	}
	o.commands++
	logPath := filepath.Join(o.Logs, fmt.Sprintf("%s-%d.log", o.name, o.commands))
	p, err := o.launch(link, "none", logPath, slices.Insert(slices.Clone(words), name, o.replicas[o.commands%2].config())...)
	if o.fail(err); err != nil {
		return false
	}
	defer p.Kill()
	line := "sluice " + strings.Join(words, " ")
	o.await(line+" to end", func() bool { return p.Exited() || isClosed(trap.Caught) })
	switch {
	case o.err != nil:
		return false
	case isClosed(trap.Caught):
		p.Kill()
		trap.Release()
		o.logf("%s kills %s at its %s", o.name, line, killAt.Name())
		o.count(&o.activity.Interrupted)
		sleep(o.ctx, lookEvery) // The request needs the link for a moment longer.
		return true
	case p.ExitCode() == 0:
		o.logf("%s ran %s: %s", o.name, line, summary.FindString(p.Log()))
		return true
	case comeBackLater.MatchString(p.Log()):
		o.logf("%s must try %s again: %s", o.name, line, comeBackLater.FindString(p.Log()))
	default:
		o.fail(fmt.Errorf("%s exited with code %d:\n%s", line, p.ExitCode(), p.LogTail()))
	}
	return false
}
