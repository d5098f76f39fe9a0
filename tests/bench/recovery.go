package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice/sluice/tests/process"
	"github.com/sluice/sluice/tests/proxy"
	"github.com/sluice/sluice/tests/workload"
)

// recoveryPart times what a reader of the targets sees of a crash, and how long a stop takes.
func recoveryPart(l *lab) error {
	return l.tabulate([]column{{"seconds", "%.2f", false}},
		row{name: "kill -9 and a restart with instance_id: the longest delay of a record", run: func() ([]float64, error) {
			return l.longestDelay(1, func(t *trial, victim *process.Process) error {
				victim.Kill()
				_, err := t.start(0)
				return err
			})
		}},
		row{name: "kill -9 of one of three replicas, for good: the longest delay of a record", run: func() ([]float64, error) {
			return l.longestDelay(3, func(_ *trial, victim *process.Process) error { victim.Kill(); return nil })
		}},
		row{name: "SIGTERM at full load: until the exit, with no transaction left open", run: l.stopTime})
}

func (l *lab) longestDelay(replicas int, incident func(*trial, *process.Process) error) ([]float64, error) {
	const primer = 1000
	t, victim, err := l.beginFlow(l.configured("Sluice", workload.Events.Config()), primer)
	if err != nil {
		return nil, err
	}
	defer t.end()
	for replica := 1; replica < replicas; replica++ {
		if _, err := t.start(replica); err != nil {
			return nil, err
		}
	}
	if err := t.awaitMembers(replicas); err != nil {
		return nil, err
	}
	delays, n, err := t.flow(primer, 3*time.Second, func() error { return incident(t, victim) })
	if err != nil {
		return nil, err
	}
	return []float64{slices.Max(delays).Seconds()}, errors.Join(t.drain(t.replicas[len(t.replicas)-1], n), t.check(n, nil))
}

func (t *trial) awaitMembers(n int) error {
	for deadline := time.Now().Add(stallLimit); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		groups, err := t.client.Admin.DescribeGroups(t.ctx, t.group)
		if group := groups[t.group]; err != nil || group.State == "Stable" && len(group.Members) == n {
			return err
		}
	}
	return fmt.Errorf("the group never had %d members", n)
}

// beginBusy starts Sluice on the main backlog, and waits until it is in full flight.
func (l *lab) beginBusy(config workload.Config) (*trial, *process.Process, error) {
	in, err := l.backlog(workload.EventFeed, *records, "lz4")
	if err != nil {
		return nil, nil, err
	}
	t, err := l.begin(workload.Events, l.configured("Sluice", config), in)
	if err != nil {
		return nil, nil, err
	}
	p, err := t.start(0)
	if err == nil {
		err = t.drain(p, *records/10)
	}
	if err != nil {
		t.end()
	}
	return t, p, err
}

func (l *lab) stopTime() ([]float64, error) {
	t, p, err := l.beginBusy(workload.Events.Config())
	if err != nil {
		return nil, err
	}
	defer t.end()
	took, err := p.Terminate(time.Minute)
	if err != nil {
		return nil, err
	}
	open, err := t.client.Admin.ListTransactions(t.ctx, nil, []string{"Ongoing"})
	if i := slices.IndexFunc(open.TransactionalIDs(), t.owns); i >= 0 {
		err = fmt.Errorf("the transaction of %s is still open", open.TransactionalIDs()[i])
	}
	return []float64{took.Seconds()}, errors.Join(err, t.checkCommitted(p, *records))
}

// blockedPart reads the memory while no produce request reaches the broker, with most of the main backlog still to go.
func blockedPart(l *lab) error {
	columns := []column{{"MiB before", "%.0f", false}}
	for _, part := range []string{"a quarter", "half", "three quarters", "all"} {
		columns = append(columns, column{"after " + part, "%.0f", false})
	}
	return l.tabulate(append(columns, column{"peak", "%.0f", false}), row{name: fmt.Sprint("output blocked for ", *blocked), run: l.blockedMemory})
}

func (l *lab) blockedMemory() ([]float64, error) {
	link, err := proxy.Kafka(l.kafka.Addrs()...)
	if err != nil {
		return nil, err
	}
	defer link.Close()
	config := workload.Events.Config()
	config.Input["seed_brokers"], config.Output["seed_brokers"] = link.Addrs(), link.Addrs()
	t, p, err := l.beginBusy(config)
	if err != nil {
		return nil, err
	}
	defer t.end()
	release := link.Block(kmsg.Produce)
	figures := []float64{p.MemoryMiB()}
	for range 4 {
		time.Sleep(*blocked / 4)
		figures = append(figures, p.MemoryMiB())
	}
	figures = append(figures, p.PeakMiB())
	release()
	return figures, errors.Join(t.drain(p, *records/2), t.checkCommitted(p, *records))
}
