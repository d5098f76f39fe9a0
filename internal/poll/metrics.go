package poll

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/internal/telemetry"
)

var (
	metricDuration = telemetry.Declare(telemetry.KindTimer, "sluice_poll_duration_seconds",
		"How long a good poll took, without its waits for writers and for the pipeline.")
	metricRows = telemetry.Declare(telemetry.KindCounter, "sluice_poll_rows_total",
		"Rows that polls have passed on, those inside snapshots included.")
	metricFailures = telemetry.Declare(telemetry.KindCounter, "sluice_poll_failures_total",
		"Polls that failed or timed out.")
	metricAge = telemetry.Declare(telemetry.KindGauge, "sluice_poll_age_seconds",
		"Time since the last good poll, or since the start before the first, to within 5 s. It is 0 on a standby replica.")
	metricWriterWait = telemetry.Declare(telemetry.KindGauge, "sluice_poll_writer_wait_seconds",
		"How long the current poll has waited for open transactions to end, and 0 when it does not wait.")
)

// age is the time since the last good poll. It has a goroutine of its own, since it matters most while a poll hangs.
type age struct {
	meter *telemetry.Meter
	since atomic.Pointer[time.Time]
}

// ageEvery is long, because timer wake-ups are most of an idle poller's CPU time.
const ageEvery = 5 * time.Second

func (a *age) reset() {
	a.since.Store(new(time.Now()))
	a.meter.Observe(metricAge, 0)
}

func (a *age) report(ctx context.Context) {
	defer a.reset()
	for Sleep(ctx, ageEvery) == nil {
		a.meter.Observe(metricAge, int64(time.Since(*a.since.Load()).Seconds()))
	}
}
