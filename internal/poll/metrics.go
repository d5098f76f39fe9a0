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
		"Time since the last good poll, or since the start before the first. It is 0 on a standby replica.")
	metricWriterWait = telemetry.Declare(telemetry.KindGauge, "sluice_poll_writer_wait_seconds",
		"How long the current poll has waited for open transactions to end, and 0 when it does not wait.")
)

// age is the time since the last good poll. It has a goroutine of its own, since it matters most while a poll hangs.
type age struct {
	since atomic.Pointer[time.Time]
}

func (a *age) reset() {
	now := time.Now()
	a.since.Store(&now)
}

func (a *age) report(ctx context.Context, meter *telemetry.Meter) {
	defer meter.Observe(metricAge, 0)
	for ok := true; ok; ok = Sleep(ctx, time.Second) == nil {
		meter.Observe(metricAge, int64(time.Since(*a.since.Load()).Seconds()))
	}
}
