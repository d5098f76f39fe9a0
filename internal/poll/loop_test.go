package poll_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/poll"
	"github.com/sluice/sluice/internal/poll/dberr"
	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/telemetry"
	"github.com/sluice/sluice/tests/fakes"
)

// script is a source whose n-th poll, from 0, does what a test says.
type script struct {
	poll.Source
	step   func(ctx context.Context, n int, out *poll.Rows) error
	began  time.Time
	starts []time.Duration
}

func (s *script) Poll(ctx context.Context, out *poll.Rows) error {
	s.starts = append(s.starts, time.Since(s.began))
	return s.step(ctx, len(s.starts)-1, out)
}

type outcome struct {
	starts  []time.Duration
	batches [][]string
	log     string
	peaks   map[string]int64
	err     error
}

// play runs a poller on a fake clock, which begins at midnight UTC.
func play(t *testing.T, interval string, length time.Duration, poller *poll.Poller, deliverTakes time.Duration,
	step func(ctx context.Context, n int, out *poll.Rows) error,
) (o outcome) {
	synctest.Test(t, func(t *testing.T) {
		var err error
		source, log := &script{step: step, began: time.Now()}, &fakes.Log{}
		poller.Schedule, err = poll.ParseSchedule(interval)
		require.NoError(t, err)
		o.peaks = map[string]int64{}
		poller.Source, poller.Log, poller.Timeout = source, log, 30*time.Second
		poller.Meter = telemetry.NewMeter(func(m *telemetry.Metric) telemetry.Report {
			return func(value int64, _ ...string) { o.peaks[m.Name] = max(o.peaks[m.Name], value) }
		})
		ctx, cancel := context.WithTimeout(t.Context(), length)
		defer cancel()
		o.err = poller.Run(ctx, func(ctx context.Context, rows []*record.Entry) error {
			var batch []string
			for _, row := range rows {
				batch = append(batch, string(row.Value))
			}
			o.batches = append(o.batches, batch)
			return poll.Sleep(ctx, deliverTakes)
		})
		o.starts, o.log = source.starts, strings.Join(log.With(""), "\n")
	})
	return o
}

func idle(context.Context, int, *poll.Rows) error { return nil }

func seconds(each ...time.Duration) []time.Duration {
	for i := range each {
		each[i] *= time.Second
	}
	return each
}

func TestPollsKeepToTheirSchedule(t *testing.T) {
	assert.Equal(t, seconds(2, 7, 12), play(t, "5s", 13*time.Second, &poll.Poller{InitialDelay: 2 * time.Second}, 0, idle).starts)
	assert.Equal(t, seconds(300, 600), play(t, "*/5 * * * *", 11*time.Minute, &poll.Poller{}, 0, idle).starts)
	assert.Equal(t, seconds(0, 20, 40), play(t, "*/20 * * * * *", 50*time.Second, &poll.Poller{Snapshot: true}, 0, idle).starts,
		"a snapshot does not wait for its cron line")
	assert.Equal(t, seconds(3600), play(t, "TZ=Etc/GMT-8 0 9 * * *", 2*time.Hour, &poll.Poller{}, 0, idle).starts)
}

func TestBadSchedulesAreRefused(t *testing.T) {
	for _, text := range []string{"", "0s", "-1s", "5", "5 s", "TZ=UTC", "TZ=Nowhere * * * * *", "61 * * * *", "0 0 30 2 *"} {
		_, err := poll.ParseSchedule(text)
		assert.Error(t, err, text)
	}
}

func TestASlowPollIsLoggedAndNothingPilesUp(t *testing.T) {
	o := play(t, "5s", 34*time.Second, &poll.Poller{}, 0, func(ctx context.Context, n int, _ *poll.Rows) error {
		if n == 0 {
			return poll.Sleep(ctx, 23*time.Second)
		}
		return nil
	})
	assert.Equal(t, seconds(0, 23, 28, 33), o.starts)
	assert.Contains(t, o.log, "A poll took 23s, longer than the interval")
}

func TestAPollThatHangsIsCutOffAndItsAgeShows(t *testing.T) {
	o := play(t, "1h", time.Minute, &poll.Poller{Snapshot: true}, 0, func(ctx context.Context, n int, out *poll.Rows) error {
		if err := out.Add(fmt.Append(nil, n)); err != nil || n > 0 {
			return err
		}
		return poll.Sleep(ctx, time.Hour)
	})
	assert.Equal(t, [][]string{{"[1]"}}, o.batches, "half a snapshot is none")
	assert.Contains(t, o.log, "no progress for 30s")
	assert.EqualValues(t, 30, o.peaks["sluice_poll_age_seconds"])
}

func TestNeitherSteadyProgressNorAFullPipelineIsATimeout(t *testing.T) {
	row := []byte(strings.Repeat("1", 600<<10))
	o := play(t, "1h", 30*time.Minute, &poll.Poller{}, 2*time.Minute, func(ctx context.Context, _ int, out *poll.Rows) (err error) {
		for i := 0; i < 5 && err == nil; i++ {
			err = errors.Join(poll.Sleep(ctx, 20*time.Second), out.Add(row))
		}
		return err
	})
	assert.Len(t, o.batches, 5, "a batch holds a megabyte at most")
	assert.NotContains(t, o.log, "failed")
	assert.Contains(t, o.log, "Still reading")
}

func TestAFailureIsRetriedSoonAndLoggedSparingly(t *testing.T) {
	o := play(t, "1h", time.Minute, &poll.Poller{Snapshot: true}, 0, func(_ context.Context, n int, _ *poll.Rows) error {
		if n < 7 {
			return dberr.ErrUnreachable
		}
		return nil
	})
	assert.Equal(t, [][]string{{"[]"}}, o.batches)
	assert.Equal(t, 1, strings.Count(o.log, "cannot connect"))
	assert.Contains(t, o.log, "Recovered")
}

func TestAnUnsafeFaultStopsOnlyAPollerThatHasNotStarted(t *testing.T) {
	unsafe := &dberr.Fault{Cause: "a replica", Unsafe: true}
	failFrom := func(first int) error {
		return play(t, "5s", time.Minute, &poll.Poller{}, 0, func(_ context.Context, n int, _ *poll.Rows) error {
			if n >= first {
				return unsafe
			}
			return nil
		}).err
	}
	assert.ErrorIs(t, failFrom(0), unsafe)
	assert.ErrorIs(t, failFrom(1), context.DeadlineExceeded)
}

func TestADrainWaitsForTheFirstWritersOnlyAndNamesThem(t *testing.T) {
	var waited time.Duration
	o := play(t, "1h", 10*time.Minute, &poll.Poller{}, 0, func(ctx context.Context, _ int, out *poll.Rows) error {
		start := time.Now()
		defer func() { waited = time.Since(start) }()
		return out.AwaitWriters(ctx, func() (poll.Writers, error) {
			writers := poll.Writers{fmt.Sprint(time.Since(start)): "one that has just begun"}
			if time.Since(start) < time.Minute {
				writers["slow"] = "pid 7"
			}
			return writers, nil
		})
	})
	assert.InDelta(t, 60, waited.Seconds(), 1)
	assert.Contains(t, o.log, "New rows have waited 5s for open transactions, which may yet commit earlier ones: pid 7")
	assert.NotContains(t, o.log, "failed")
	assert.EqualValues(t, 59, o.peaks["sluice_poll_writer_wait_seconds"])
}
