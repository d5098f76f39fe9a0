package replay

import (
	"context"

	"github.com/sluice/sluice/internal/txn"
)

const (
	maxCauses   = 1000
	otherCauses = "other causes"
)

// counter is a producer that counts what it commits. In a dry run it does nothing else.
type counter struct {
	txn.Producer
	replay          *Replay
	topics, letters []string // of each result in the open transaction: its topic, or why it is a dead letter
}

func (c *counter) Describe(ctx context.Context, names []string, create bool) ([]txn.Topic, error) {
	pretend := create && c.replay.job.DryRun
	topics, err := c.Producer.Describe(ctx, names, create && !pretend)
	for i := range topics {
		if pretend && topics[i].Missing {
			topics[i] = txn.Topic{MaxBytes: txn.DefaultTopicBytes}
		}
	}
	return topics, err
}

func (c *counter) Produce(ctx context.Context, results []txn.Result, done func()) error {
	for i := range results {
		if cause, failed := results[i].Cause(); failed {
			c.letters = append(c.letters, cause)
		} else {
			c.topics = append(c.topics, results[i].Record.Topic)
		}
	}
	if c.replay.job.DryRun {
		done()
		return nil
	}
	return c.Producer.Produce(ctx, results, done)
}

func (c *counter) Commit(ctx context.Context, progress *txn.Progress) error {
	if !c.replay.job.DryRun {
		if err := c.Producer.Commit(ctx, progress); err != nil {
			return err
		}
	}
	c.replay.mu.Lock()
	defer c.replay.mu.Unlock()
	summary := &c.replay.summary
	for _, topic := range c.topics {
		summary.Results[topic]++
	}
	for _, cause := range c.letters {
		if _, known := summary.Failed[cause]; !known && len(summary.Failed) >= maxCauses {
			cause = otherCauses
		}
		summary.Failed[cause]++
	}
	c.topics, c.letters = nil, nil
	return nil
}
