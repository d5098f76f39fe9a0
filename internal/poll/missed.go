package poll

import "github.com/sluice/sluice/internal/telemetry"

var metricMissed = telemetry.Declare(telemetry.KindCounter, "sluice_poll_missed_rows_total",
	"Rows that were found below the cursor after it had passed, and were not read. It is a lower limit, and the log names their range.")

// Missed reports rows that the source has found too late to read. The poll goes on, since later rows are not affected.
func (r *Rows) Missed(rows int, explanation string) {
	r.poller.Meter.Observe(metricMissed, int64(rows))
	r.poller.Log.Errorf("%s", explanation)
}
