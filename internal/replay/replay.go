// Package replay feeds a job's dead letters to a coordinator, each as the record that it was made of.
package replay

import (
	"context"
	"maps"
	"sync"

	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/txn"
)

// Job says whose dead letters to replay.
type Job struct {
	Name    string                  // as its dead letters give it
	Cursor  kafka.Cursor            // where its position is kept, on the cluster of the dead letters
	Topics  []string                // of the dead letters
	Reads   func(topic string) bool // which is "" for a poll
	Bridges bool                    // its sources are on another cluster
	DryRun  bool
}

// owns keeps a replay from the letters of a job that shares the topic: this one may have written their results.
func (j Job) owns(letter, origin *record.Entry) bool {
	name := txn.JobOf(letter)
	return j.Reads(origin.Topic) && (name == j.Name || name == "")
}

// Summary is what a replay has committed so far, or in a dry run would have.
type Summary struct {
	Taken, Skipped int64
	Total, Left    int64            // offsets, as a measure of progress
	Results        map[string]int64 // by topic
	Failed         map[string]int64 // letters that went back, by cause
}

// Replay takes the dead letters that were there when it was made, and that no earlier replay has taken.
type Replay struct {
	job     Job
	peeker  *kafka.Peeker
	extents []kafka.Extent
	done    chan struct{}

	mu      sync.Mutex
	from    *position // at which this replay first held the cursor
	dry     []byte    // the cursor of a dry run
	summary Summary
}

// New looks at the dead-letter topics.
func New(ctx context.Context, job Job) (_ *Replay, err error) {
	r := &Replay{job: job, done: make(chan struct{}), summary: Summary{Results: map[string]int64{}, Failed: map[string]int64{}}}
	if r.dry, err = job.Cursor.Load(ctx); err != nil {
		return nil, err
	}
	at, err := parsePosition(r.dry)
	if err != nil {
		return nil, err
	}
	if r.peeker, err = kafka.NewPeeker(job.Cursor.Connection); err != nil {
		return nil, err
	}
	for _, topic := range job.Topics {
		extents, err := r.peeker.Extents(ctx, topic)
		if err != nil {
			r.Close()
			return nil, err
		}
		r.extents = append(r.extents, extents...)
	}
	r.summary.Total = at.left(r.extents)
	r.summary.Left = r.summary.Total
	return r, nil
}

// Config gives the settings of the coordinator that replays into output.
func (r *Replay) Config(output txn.Output) txn.Config {
	connect := output.Connect
	output.Connect = func(ctx context.Context, id string) (txn.Producer, error) {
		producer, err := connect(ctx, id)
		return &counter{Producer: producer, replay: r}, err
	}
	feed := r.job.Cursor.Feed(r.open, func() kafka.Rows {
		r.job.Cursor.Log.Warnf("Another replay of this job is running; waiting for it to end")
		return kafka.NoRows{}
	})
	if r.job.DryRun {
		feed = dryFeed{r}
	}
	return txn.Config{
		Feed: jobFeed{feed, r.job}, Output: &output,
		MaxBatchRecords: txn.DefaultMaxBatchRecords,
	}
}

// jobFeed has the job's name, and refuses the targets that the job would.
type jobFeed struct {
	txn.Feed
	job Job
}

func (f jobFeed) Job() string { return f.job.Name }

func (f jobFeed) Reads(topic string) bool {
	return !f.job.Bridges && f.job.Reads(topic) || f.Feed.Reads(topic)
}

func (r *Replay) open(_ context.Context, cursor []byte) (kafka.Rows, error) {
	at, err := parsePosition(cursor)
	if err != nil {
		return nil, txn.Fatalf("%w", err)
	}
	r.reached(at)
	return &letters{Replay: r, at: at}, nil
}

func (r *Replay) reached(at position) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.from == nil {
		r.from = &at
	}
	wasLeft := r.summary.Left
	r.dry = at.bytes()
	r.summary.Taken, r.summary.Skipped, r.summary.Left = at.Taken-r.from.Taken, at.Skipped-r.from.Skipped, at.left(r.extents)
	if wasLeft > 0 && r.summary.Left == 0 {
		close(r.done)
	}
}

// Done is closed when the last letter is committed. It never is if the Total is 0.
func (r *Replay) Done() <-chan struct{} { return r.done }

// Summary may be called at any time.
func (r *Replay) Summary() Summary {
	r.mu.Lock()
	defer r.mu.Unlock()
	summary := r.summary
	summary.Results, summary.Failed = maps.Clone(summary.Results), maps.Clone(summary.Failed)
	return summary
}

// Close ends the connections.
func (r *Replay) Close() { r.peeker.Close() }
