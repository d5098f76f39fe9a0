package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/sluice/sluice/tests/checker"
	"github.com/sluice/sluice/tests/process"
	"github.com/sluice/sluice/tests/workload"
)

// stallLimit is how long a contender may go without progress.
const stallLimit = 2 * time.Minute

// A trial is one run of one contender, with a group and targets of its own.
type trial struct {
	*lab
	job            workload.Workload
	command        []string
	in, out, group string
	replicas       []*process.Process
}

// begin prepares a trial on the sources with the given prefix. The caller must end it.
func (l *lab) begin(w workload.Workload, c contender, in string) (t *trial, err error) {
	t = &trial{lab: l, job: w, in: in, group: l.unique()}
	t.out = t.group + ".out."
	if t.command, err = c.command(); err != nil {
		return nil, err
	}
	partitions := workload.TargetPartitions
	if len(w.Targets) > 100 { // thousands of partitions would take longer to create than to fill
		partitions = 1
	}
	if err := l.client.Create(l.ctx, partitions, nil, t.targets()...); err != nil {
		return nil, err
	}
	return t, pinSelf(rigCore)
}

func (t *trial) end() {
	for _, replica := range t.replicas {
		replica.Kill()
	}
	_ = pinSelf(bothCores)
	_, _ = t.client.Admin.DeleteTopics(t.ctx, t.targets()...)
}

func (t *trial) targets() []string { return workload.Prefixed(t.out, t.job.Targets) }

func (t *trial) start(replica int) (*process.Process, error) {
	cmd := process.Pinned(contenderCore, t.command...)
	cmd.Env = append(os.Environ(), "BROKERS="+t.kafka.Addrs()[0], "GROUP="+t.group, "IN="+t.in, "OUT="+t.out, fmt.Sprint("REPLICA=", replica),
		"SOURCES="+strings.Join(workload.Prefixed(t.in, t.job.Feed.Topics), ","))
	p, err := process.Start(cmd, t.file(".log"))
	if err == nil {
		t.replicas = append(t.replicas, p)
	}
	return p, err
}

func (t *trial) owns(transactionalID string) bool { return strings.HasPrefix(transactionalID, t.group) }

func (t *trial) committed() (int, error) { return t.client.Committed(t.ctx, t.group) }

// A sample is a reading taken when a contender's progress was seen to change.
type sample struct {
	at   time.Time
	done int
	cpu  time.Duration
}

// follow samples a contender until it has done n records, or until the limit has passed since its first.
func (t *trial) follow(p *process.Process, progress func() (int, error), n int, limit time.Duration) (samples []sample, err error) {
	for last := (sample{at: time.Now()}); last.done < n; time.Sleep(10 * time.Millisecond) {
		if done, err := progress(); err == nil && done > last.done {
			last = sample{time.Now(), done, p.CPU()}
			samples = append(samples, last)
			if len(samples) > 2 && last.at.Sub(samples[0].at) > limit {
				break
			}
		}
		if t.ctx.Err() != nil || p.Exited() || time.Since(last.at) > stallLimit {
			return nil, errors.Join(t.ctx.Err(), fmt.Errorf("it got no further than %d of %d records:\n%s", last.done, n, p.LogTail()))
		}
	}
	return samples, nil
}

// drain waits until all n records are committed.
func (t *trial) drain(p *process.Process, n int) error {
	_, err := t.follow(p, t.committed, n, time.Hour)
	return err
}

// checkCommitted stops a contender, and checks that the results are exactly those of the offsets that it committed.
func (t *trial) checkCommitted(p *process.Process, n int) error {
	if _, err := p.Terminate(time.Minute); err != nil {
		return err
	}
	offsets, err := t.client.Admin.FetchOffsets(kadm.RequireStable(t.ctx), t.group)
	if err != nil {
		return err
	}
	feed := t.job.Feed
	ends := make([]int, feed.TotalPartitions())
	for i := range ends {
		topic, partition := feed.Place(i)
		ends[i] = int(offsets[t.in+topic][partition].At)
	}
	return t.check(n, func(i int) bool { return i/len(ends) < ends[i%len(ends)] })
}

// check reads every result. Consumed is as for the checker's Finish.
func (t *trial) check(n int, consumed func(int) bool) error {
	if err := pinSelf(bothCores); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(t.ctx, 10*time.Minute)
	defer cancel()
	check := checker.New(t.job, t.out, n)
	if err := t.client.Read(ctx, t.targets(), check.Observe); err != nil {
		return err
	}
	return check.Finish(consumed).Err()
}
