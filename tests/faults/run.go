// Package faults runs replicas of Sluice under load on a cluster of three brokers, does to them all that goes wrong
// in production, and has the checker read the outcome.
package faults

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/tests/checker"
	"github.com/sluice/sluice/tests/workload"
)

// stallLimit is how long healthy replicas may go without a commit.
const stallLimit = 2 * time.Minute

// Options describe a run. It lasts until it has had both its faults and its records.
type Options struct {
	Binary  string
	Seed    uint64
	Faults  int
	Records int
	Rate    int           // records a second
	Every   time.Duration // the mean time between faults
	Kinds   []string      // of fault; all if empty
	Logs    string        // a folder for the configs and the replicas' logs
	Journal io.Writer     // gets a line for each fault

	// These are the addresses of servers that run already, and that no fault may strike. Where one is empty, the run starts its own.
	SharedKafka, SharedMySQL string
}

// A Report is the outcome of a run that came to its end.
type Report struct {
	checker.Findings
	Records      int
	Faults       map[string]int
	AmidProgress int       // faults that came after a commit since the one before
	Activity     *Activity // of the owners, in a run that has them
}

func (r Report) String() string {
	faults := 0
	for _, n := range r.Faults {
		faults += n
	}
	text := fmt.Sprintf("records=%d faults=%d amid_progress=%d %s\n%v", r.Records, faults, r.AmidProgress, r.Findings, r.Faults)
	if r.Activity != nil {
		text += fmt.Sprint("\n", r.Activity)
	}
	return text
}

// Err describes the anomalies, or else what a run of the owners has failed to try.
func (r Report) Err() error {
	if err := r.Findings.Err(); err != nil || r.Activity == nil {
		return err
	}
	if r.AmidProgress == 0 {
		return errors.New("the run proves too little: no fault struck amid progress")
	}
	return r.Activity.err()
}

// Run carries out a run. Anomalies are in the report; an error is a replica that exited or stalled, or a fault of the rig.
func Run(ctx context.Context, options Options) (report Report, err error) {
	s := newTestbed(options, workload.Orders)
	defer s.close()
	if err := s.setUp(ctx); err != nil {
		return report, err
	}
	if report.Records, err = s.underLoad(ctx, func(ctx context.Context) error { return s.torment(ctx, &report) }); err != nil {
		return report, err
	}
	check := checker.New(s.job, s.out, report.Records)
	err = s.readTargets(ctx, check.Observe)
	report.Findings = check.Finish(nil)
	return report, err
}

// underLoad sends records for as long as the action lasts, and then has the replicas finish them and stop.
func (s *testbed) underLoad(ctx context.Context, action func(context.Context) error) (records int, err error) {
	running, runCtx := errgroup.WithContext(ctx)
	calm := make(chan struct{})
	running.Go(func() error {
		defer close(calm)
		return action(runCtx)
	})
	running.Go(func() (err error) {
		records, err = s.feed(runCtx, calm)
		return err
	})
	if err := running.Wait(); err != nil {
		return records, err
	}
	s.logf("draining %d records", records)
	return records, s.drain(ctx)
}

func (s *testbed) readTargets(ctx context.Context, visit func(*kgo.Record)) error {
	s.logf("checking")
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	return s.client.Read(ctx, s.targets(), visit)
}

// drain waits for the replicas to commit all that was sent, and stops them.
func (s *testbed) drain(ctx context.Context) error {
	stored, err := s.client.Stored(ctx, s.sources()...)
	if err != nil {
		return err
	}
	for s.committed < stored {
		if err := s.checkReplicas(); err != nil {
			return err
		}
		if !s.awaitProgress(ctx, stallLimit) {
			return fmt.Errorf("stalled at %d of %d offsets for %s, with no fault in force", s.committed, stored, stallLimit)
		}
	}
	if err := s.checkReplicas(); err != nil {
		return err
	}
	for _, r := range s.replicas {
		if _, err := r.Terminate(time.Minute); err != nil {
			return fmt.Errorf("%s: %w", r, err)
		}
	}
	return nil
}

// awaitProgress says whether the group has committed more since the last call, or does within the limit.
func (s *testbed) awaitProgress(ctx context.Context, limit time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for ; ctx.Err() == nil; sleep(ctx, 200*time.Millisecond) {
		if now, err := s.client.Committed(ctx, s.group); err == nil && now > s.committed {
			s.committed = now
			return true
		}
	}
	return false
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
