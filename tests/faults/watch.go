package faults

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/tests/checker"
	"github.com/sluice/sluice/tests/workload"
)

// A watch reads the targets while the job runs, so that owners can wait for what they have done to show.
type watch struct {
	*testbed

	mu      sync.Mutex
	passed  marks             // by any result or letter of the job
	written map[wording]marks // by the job's results

	writers map[int64]checker.Writer // by producer id; only one goroutine at a time reads the targets
}

// wording is one text of a duty.
type wording struct {
	duty   string
	number int
}

// marks holds for each source partition the number that follows its latest record.
type marks []int

func (s *testbed) newWatch() *watch {
	return &watch{testbed: s, passed: make(marks, s.job.Feed.TotalPartitions()), written: map[wording]marks{}, writers: map[int64]checker.Writer{}}
}

// follow reads until ctx ends.
func (w *watch) follow(ctx context.Context) error {
	consumer, err := w.client.Consumer(w.targets())
	if err != nil {
		return err
	}
	defer consumer.Close()
	for ctx.Err() == nil {
		for _, r := range consumer.PollFetches(ctx).Records() {
			if w.writerOf(ctx, r) == checker.Job {
				w.note(workload.SignatureOf(r.Value))
			}
		}
	}
	return nil
}

func (w *watch) note(s workload.Signature) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, m := range []marks{w.passed, w.marksOf(wording{s.Duty, s.Text})} {
		m[s.Record%len(m)] = max(m[s.Record%len(m)], s.Record+1)
	}
}

func (w *watch) marksOf(text wording) marks {
	if w.written[text] == nil {
		w.written[text] = make(marks, len(w.passed))
	}
	return w.written[text]
}

// passedBelow gives a number below which the job has committed every record.
func (w *watch) passedBelow() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Min(w.passed)
}

// reach says how far the job has come with a duty's last text, in the partition that is least and most ahead.
func (w *watch) reach(d *workload.Duty) (least, most int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	m := w.marksOf(wording{d.Name, d.Last().Number})
	return slices.Min(m), slices.Max(m)
}

// writerOf tells the job's records from those of a command by the transactional id of their producer. So the commands
// can run on the very config of the job. It gives zero if ctx ends first.
func (w *watch) writerOf(ctx context.Context, r *kgo.Record) checker.Writer {
	for w.writers[r.ProducerID] == 0 && ctx.Err() == nil {
		listed, _ := w.client.Admin.ListTransactions(ctx, []int64{r.ProducerID}, nil) // A broker may be down.
		for id, transaction := range listed {
			w.writers[transaction.ProducerID] = checker.Command
			if strings.HasPrefix(id, fmt.Sprintf("%[1]s/sluice/%[1]s/replica-", w.group)) {
				w.writers[transaction.ProducerID] = checker.Job
			}
		}
		if len(listed) == 0 {
			sleep(ctx, lookEvery)
		}
	}
	return w.writers[r.ProducerID]
}
