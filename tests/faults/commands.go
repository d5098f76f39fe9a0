package faults

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice/sluice/tests/proxy"
	"github.com/sluice/sluice/tests/workload"
)

var (
	// comeBackLater matches the refusals that another owner's broken rule, or a replica that lags, rightly causes for a while.
	comeBackLater = regexp.MustCompile(`a change to rule "[^"]+" is held|If the rule is new, wait|what is written would wait`)
	// releasesFailures matches the objection to a rollback that releases another owner's failing edit. That owner waits for it.
	releasesFailures = regexp.MustCompile(`new failures on \d+|its records will fail until`)
	// summary matches the line in which a command says what it has done.
	summary = regexp.MustCompile(`(?m)^(Replayed|Backfilled|No|Wrote) .*`)
)

// A command is the words of a call of sluice, less the config.
type command struct {
	name, args []string
	killAt     *kmsg.Key // a request of its first transaction
}

func (c command) String() string { return "sluice " + strings.Join(slices.Concat(c.name, c.args), " ") }

func replayCommand(flags ...string) command { return command{name: []string{"replay"}, args: flags} }

func backfillCommand(d *workload.Duty) command {
	return command{name: []string{"backfill"}, args: []string{"--rule", d.Last().Rule, "--from", "earliest"}}
}

// rollBack expects `rules rollback` to bring back the duty's text before the last.
func (o *owner) rollBack(d *workload.Duty) {
	earlier := d.Edits[len(d.Edits)-2]
	earlier.From = o.passedBelow()
	d.Edits = append(d.Edits, earlier)
	o.insistOn(command{name: []string{"rules", "rollback"}, args: []string{earlier.Rule, "--table", "rules"}})
	o.count(&o.activity.Rollbacks)
}

func (o *owner) replay(flags ...string) {
	o.insistOn(replayCommand(flags...))
	o.count(&o.activity.Replays)
}

func (o *owner) backfill(d *workload.Duty) {
	o.insistOn(backfillCommand(d))
	o.count(&o.activity.Backfills)
}

// interrupt kills a command in mid-transaction. The broker still gets the last request, so a commit may go through.
func (o *owner) interrupt(c command) {
	c.killAt = &[]kmsg.Key{kmsg.Produce, kmsg.EndTxn}[o.IntN(2)]
	o.insistOn(c)
}

// insistOn runs a command until it is accepted. A refusal that the script does not explain fails the run.
func (o *owner) insistOn(c command) {
	o.await(c.String()+" to be accepted", func() bool {
		output, accepted := o.try(c)
		switch {
		case accepted:
		case comeBackLater.MatchString(output):
			o.logf("%s must try %s again: %s", o.name, c, comeBackLater.FindString(output))
			sleep(o.ctx, time.Second)
		case releasesFailures.MatchString(output) && !slices.Contains(c.args, "--force"):
			c.args = append(c.args, "--force")
		default:
			o.fail(fmt.Errorf("%s failed:\n%s", c, output))
		}
		return accepted
	})
}

// try runs a command once, on the packed or the unpacked config.
func (o *owner) try(c command) (output string, accepted bool) {
	if c.name[0] != "rules" {
		o.turn.Lock()
		defer o.turn.Unlock()
	}
	link, err := proxy.Kafka(o.client.Seeds...)
	if err != nil {
		return err.Error(), false
	}
	defer link.Close()
	trap := &proxy.Trap{} // It never springs.
	if c.killAt != nil {
		trap = link.Hold(*c.killAt)
		defer trap.Release()
	}
	o.commands++
	logPath := filepath.Join(o.Logs, fmt.Sprintf("%s-%d.log", o.name, o.commands))
	p, err := o.launch(link, "none", logPath, slices.Concat(c.name, []string{o.replicas[o.commands%2].config()}, c.args)...)
	if err != nil {
		return err.Error(), false
	}
	o.await(c.String()+" to end", func() bool { return p.Exited() || isClosed(trap.Caught) })
	p.Kill()
	if isClosed(trap.Caught) {
		trap.Release()
		o.logf("%s killed %s at its %s", o.name, c, c.killAt.Name())
		o.count(&o.activity.Interrupted)
		sleep(o.ctx, lookEvery) // The request needs the link for a moment longer.
		return "", true
	}
	if p.ExitCode() != 0 {
		return p.LogTail(), false
	}
	o.logf("%s ran %s: %s", o.name, c, summary.FindString(p.Log()))
	return "", true
}
