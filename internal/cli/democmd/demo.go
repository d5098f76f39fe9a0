package democmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/poll"
)

const (
	backlog    = 10_000
	ruleBreak  = `UPDATE rules SET filter = 'this.amount > 500 AND this.type == "purchase"' WHERE id = 'big'`
	ruleMend   = `UPDATE rules SET filter = 'this.amount > 900' WHERE id = 'big'`
	ruleChange = `UPDATE rules SET transform = '{id: this.event_id, uid: this.user.id, os: upper(this.device.os)}' WHERE id = 'clean'`
	// patience only has to tell a stall from a busy machine.
	patience = time.Minute
)

type demo struct {
	out    *terminal
	folder folder
	keep   bool
	http   string

	broker string
	sender sender
	peeker *kafka.Peeker
}

func (d *demo) run(ctx context.Context) error {
	if err := d.folder.claim(); err != nil {
		return err
	}
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(3, slices.Concat(sourceTopics, resultTopics)...))
	if err != nil {
		return err
	}
	defer cluster.Close()
	d.broker = cluster.ListenAddrs()[0]
	conn := kafka.Connection{Seeds: []string{d.broker}}
	if d.sender.client, err = kgo.NewClient(conn.Options()...); err != nil {
		return err
	}
	defer d.sender.client.Close()
	if d.peeker, err = kafka.NewPeeker(conn); err != nil {
		return err
	}
	defer d.peeker.Close()

	if err := d.prepare(ctx); err != nil {
		return err
	}
	d.out.say("\n3. Sluice starts. Its rules are held back for 3 s, so the events wait at the gate.")
	running, stop, err := startJob(ctx, d.out, d.folder.configPath(), d.settings()...)
	if err != nil {
		return err
	}
	defer stop()
	err = d.play(running)
	if err == nil && d.keep {
		err = d.linger(running)
		if ctx.Err() != nil {
			return nil // that is how a kept demo ends
		}
	}
	if err != nil {
		return cmp.Or(context.Cause(running), err)
	}
	return nil
}

func (d *demo) settings() []string {
	settings := []string{"pipeline.processors.0.rules.source.sql_poll.initial_delay=3s"}
	if !d.keep {
		return append(settings, "http.enabled=false")
	}
	return append(settings, "http.address="+d.http)
}

func (d *demo) prepare(ctx context.Context) error {
	if err := d.folder.fill(ctx, d.broker); err != nil {
		return err
	}
	rules, err := d.folder.query(ctx, "SELECT id, filter, transform, target_topic FROM rules")
	if err != nil {
		return err
	}
	d.out.say("1. An embedded Kafka broker listens at %s, and SQLite holds two rules:\n\n%s\n", d.broker, indent(rules))
	d.out.say("2. %d events wait in events-web and events-app, such as\n\n%s", backlog, indent(string(newEvent(1).record(1).Value)))
	return d.sender.send(ctx, backlog)
}

func (d *demo) play(ctx context.Context) error {
	if err := poll.Sleep(ctx, 2*time.Second); err != nil {
		return err
	}
	early, err := d.await(ctx, 0, func(tally) bool { return true })
	if err != nil {
		return err
	}
	d.out.say("   After 2 s, results committed: %d.", early.total())
	drained, err := d.await(ctx, 0, func(t tally) bool { return t.lost == 0 })
	if err != nil {
		return err
	}
	d.out.say("   Once the rules have loaded: %d.", drained.total())

	if err := d.changeRules(ctx); err != nil {
		return err
	}
	final, err := d.await(ctx, 0, func(t tally) bool { return t.lost == 0 })
	if err != nil {
		return err
	}
	d.report(final)
	if final.faults() > 0 {
		return errors.New("the results are not what the rules call for")
	}
	return nil
}

// changeRules lets the job see each edit before it makes the next, since the edits between two polls are one change.
func (d *demo) changeRules(ctx context.Context) error {
	for _, edit := range []struct {
		story, statement string
		isSeen           func(tally) bool
	}{
		{"4. Someone breaks a rule while events flow. That change is held, and the rule runs as it was:", ruleBreak,
			func(tally) bool { return d.out.isHolding.Load() }},
		{"5. Someone else's change takes effect all the same, with no restart:", ruleChange,
			func(t tally) bool { return t.changed > 0 }},
		{"6. The broken rule is put back:", ruleMend,
			func(tally) bool { return !d.out.isHolding.Load() }},
	} {
		d.out.say("\n%s\n\n%s\n", edit.story, indent(edit.statement))
		if _, err := d.folder.query(ctx, edit.statement); err != nil {
			return err
		}
		if _, err := d.await(ctx, 100, edit.isSeen); err != nil {
			return err
		}
	}
	return nil
}

// await counts the results until they satisfy done, and sends that many more events before each count.
func (d *demo) await(ctx context.Context, more int, done func(tally) bool) (tally, error) {
	for deadline := time.Now().Add(patience); ; {
		err := d.sender.send(ctx, more)
		var results []*kgo.Record
		for _, topic := range resultTopics {
			records, readErr := d.peeker.Last(ctx, topic, 2*d.sender.sent)
			results, err = append(results, records...), cmp.Or(err, readErr)
		}
		t := count(d.sender.sent, results)
		if err != nil || done(t) {
			return t, err
		}
		if time.Now().After(deadline) {
			d.report(t)
			return t, fmt.Errorf("the results that were due did not come in %s", patience)
		}
		if err := poll.Sleep(ctx, 200*time.Millisecond); err != nil {
			return t, err
		}
	}
}

func (d *demo) report(t tally) {
	d.out.say("\n7. Of %d events, %d were heartbeats, which no rule matches. A read_committed consumer finds:\n", d.sender.sent, t.dropped)
	notes := map[string]string{alertsTopic: "  purchases over 900, unchanged", deadTopic: `  dead letters: big failed on the amount "950", which is text; clean delivered them`}
	for _, topic := range resultTopics {
		d.out.say("     %-15s %5d%s", topic, t.byTopic[topic], notes[topic])
	}
	d.out.say("\n   %d came from the changed rule.\n   lost=%d duplicated=%d reordered=%d misplaced=%d", t.changed, t.lost, t.doubled, t.reordered, t.stray)
	if !d.keep {
		d.out.say("\nTo change the rules yourself: %s demo --keep", program())
	}
}

// linger keeps a trickle of events flowing, so that a changed rule has something to work on.
func (d *demo) linger(ctx context.Context) error {
	d.out.say("%s", d.guide())
	for {
		if err := cmp.Or(d.sender.send(ctx, 2), poll.Sleep(ctx, 200*time.Millisecond)); err != nil {
			return err
		}
	}
}
