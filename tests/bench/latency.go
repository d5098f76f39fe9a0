package main

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/tests/process"
	"github.com/sluice/sluice/tests/workload"
)

const flowRate = 5000 // records a second

// latencyPart is the time from a record's sending until a read_committed consumer has its result.
func latencyPart(l *lab) error {
	sluice := l.configured("Sluice", workload.Events.Config())
	if _, err := l.latency(sluice, 3**flow); err != nil { // a broker is slow until it has seen thousands of commits
		return err
	}
	var rows []row
	for _, c := range []contender{sluice, flink("Flink, 100 ms", 100, "events"), streams("Kafka Streams, 100 ms", 100), streams("Kafka Streams, 10 ms", 10)} {
		rows = append(rows, row{c.name, sluice.name, func() ([]float64, error) { return l.latency(c, *flow) }})
	}
	return l.tabulate([]column{{"median ms", "%.1f", true}, {"99th percentile ms", "%.1f", true}}, rows...)
}

func (l *lab) latency(c contender, length time.Duration) ([]float64, error) {
	primer := 1000
	if c.jvm { // a backlog warms it up faster than the flow would
		primer = *records / 10
	}
	t, p, err := l.beginFlow(c, primer)
	if err != nil {
		return nil, err
	}
	defer t.end()
	delays, n, err := t.flow(primer, length, nil)
	if err != nil {
		return nil, err
	}
	delays = delays[len(delays)/3:]
	slices.Sort(delays)
	figures := []float64{delays[len(delays)/2].Seconds() * 1000, delays[len(delays)*99/100].Seconds() * 1000}
	return figures, errors.Join(t.drain(p, n), t.check(n, nil))
}

// beginFlow begins a trial of the main workload on fresh sources, and waits until its contender has done so many records.
func (l *lab) beginFlow(c contender, primer int) (*trial, *process.Process, error) {
	in := l.unique() + ".in."
	if err := l.fill(workload.EventFeed, in, primer, "lz4"); err != nil {
		return nil, nil, err
	}
	t, err := l.begin(workload.Events, c, in)
	if err != nil {
		return nil, nil, err
	}
	p, err := t.start(0)
	if err == nil {
		err = t.drain(p, primer)
	}
	if err != nil {
		t.end()
	}
	return t, p, err
}

// flow sends records at a steady rate, from the given one on, and gives each result's delay in the order of arrival.
// If there is an incident, it happens one second in.
func (t *trial) flow(from int, length time.Duration, incident func() error) (delays []time.Duration, n int, err error) {
	n = from + int(length.Seconds()*flowRate)
	due := 0
	for i := from; i < n; i++ {
		due += len(t.job.Results(i))
	}
	consumer, err := t.client.Consumer(t.targets(), kgo.ConsumeStartOffset(kgo.NewOffset().AfterMilli(time.Now().UnixMilli())))
	if err != nil {
		return nil, 0, err
	}
	defer consumer.Close()
	time.Sleep(500 * time.Millisecond) // for the consumer to find its place

	limited, cancel := context.WithTimeout(t.ctx, length+stallLimit)
	defer cancel()
	tasks, ctx := errgroup.WithContext(limited)
	began, sentAt := time.Now(), make([]atomic.Int64, n-from)
	tasks.Go(func() error {
		return t.job.Feed.Send(ctx, t.client.Client, t.in, from, n, func(i int) {
			if i%20 == 0 {
				time.Sleep(time.Until(began.Add(time.Duration(i-from) * time.Second / flowRate)))
			}
			sentAt[i-from].Store(int64(time.Since(began)))
		})
	})
	if incident != nil {
		tasks.Go(func() error { time.Sleep(time.Second); return incident() })
	}
	tasks.Go(func() error {
		for len(delays) < due && ctx.Err() == nil {
			fetches := consumer.PollFetches(ctx)
			now := time.Since(began)
			fetches.EachRecord(func(r *kgo.Record) {
				if i := t.job.Feed.Number(r.Value); i >= from && i < n {
					delays = append(delays, now-time.Duration(sentAt[i-from].Load()))
				}
			})
		}
		return ctx.Err()
	})
	err = tasks.Wait()
	return delays, n, err
}
