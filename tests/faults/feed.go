package faults

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/tests/topics"
	"github.com/sluice/sluice/tests/workload"
)

// feed sends records at the run's rate, with aborted ones among them, until calm is closed and enough are sent.
func (s *testbed) feed(ctx context.Context, calm <-chan struct{}) (sent int, err error) {
	var aborting errgroup.Group
	aborting.Go(func() error { return s.feedAborted(ctx, calm) })
	began := time.Now()
	burst := max(1, min(100, s.Rate/10))
	pace := func(i int) {
		s.fed.Store(int64(i) + 1)
		if i%burst == 0 {
			sleep(ctx, time.Until(began.Add(time.Duration(i)*time.Second/time.Duration(s.Rate))))
		}
	}
	for ; err == nil && (sent < s.Records || !isClosed(calm)); sent += s.Rate {
		err = s.job.Feed.Send(ctx, s.client.Client, s.in, sent, sent+s.Rate, pace)
	}
	if err != nil {
		return sent, err
	}
	if err := aborting.Wait(); err != nil {
		return sent, err
	}
	// Each partition ends in a record, not in a transaction marker that a consumer need not commit.
	partitions := s.job.Feed.TotalPartitions()
	return sent + partitions, s.job.Feed.Send(ctx, s.client.Client, s.in, sent, sent+partitions, nil)
}

// feedAborted writes transactions to the sources and aborts them. It leaves none open.
func (s *testbed) feedAborted(ctx context.Context, calm <-chan struct{}) error {
	for ctx.Err() == nil {
		upstream, err := topics.Connect(s.client.Seeds, kgo.TransactionalID(s.upstreamID()), kgo.TransactionTimeout(5*time.Second))
		if err != nil {
			return err
		}
		for err == nil && !isClosed(calm) {
			sleep(ctx, time.Second)
			err = s.abortSome(ctx, upstream.Client)
		}
		upstream.Close() // after a broker's fault it may be beyond use; the next one fences it
		if isClosed(calm) {
			break
		}
	}
	for ; ; sleep(ctx, 200*time.Millisecond) {
		if hidden, err := s.client.Unsettled(ctx, s.sources()...); hidden == 0 || err != nil {
			return err
		}
	}
}

func (s *testbed) upstreamID() string { return s.group + "-upstream" }

func (s *testbed) abortSome(ctx context.Context, upstream *kgo.Client) error {
	if err := upstream.BeginTransaction(); err != nil {
		return err
	}
	err := s.job.Feed.Send(ctx, upstream, s.in, workload.FirstAborted, workload.FirstAborted+3*s.job.Feed.TotalPartitions(), nil)
	return errors.Join(err, upstream.EndTransaction(ctx, kgo.TryAbort))
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
