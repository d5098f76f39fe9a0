package liverules

import (
	"strconv"

	"github.com/sluice/sluice/internal/telemetry"
)

var (
	// The version is a value and not a label, or each change would leave a series behind.
	versionGauge = telemetry.Declare(telemetry.KindGauge, "sluice_snapshot_version",
		"The version in force, as a number; 0 before the first. Replicas that agree show the same one.", "snapshot")
	rowsGauge = telemetry.Declare(telemetry.KindGauge, "sluice_snapshot_rows",
		"Rules or table rows in force.", "snapshot")
	ageGauge = telemetry.Declare(telemetry.KindGauge, "sluice_snapshot_age_seconds",
		"Time since the source last sent the snapshot in force. It stays 0 for one that is inline or whose source has ended.", "snapshot")
	refusedGauge = telemetry.Declare(telemetry.KindGauge, "sluice_snapshot_refused",
		"1 while the source's latest snapshot is refused.", "snapshot")
	loads = telemetry.Declare(telemetry.KindCounter, "sluice_snapshot_loads_total",
		"Snapshots put in force.", "snapshot")
	refusals = telemetry.Declare(telemetry.KindCounter, "sluice_snapshot_refusals_total",
		"Snapshots refused. One that is sent again unchanged counts once.", "snapshot")
)

// report sets the gauges. The age moves by itself, so call it on a timer.
func (l *loader) report() {
	status := l.currentStatus()
	number, _ := strconv.ParseInt(status.Version, 16, 64)
	l.meter.Observe(versionGauge, number, l.name)
	l.meter.Observe(rowsGauge, int64(status.Rows), l.name)
	l.meter.Observe(ageGauge, int64(status.Age().Seconds()), l.name)
	l.meter.SetFlag(refusedGauge, status.Refusal != nil, l.name)
}
