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
		"1 while the source's latest snapshot, or a part of it, is refused or held.", "snapshot")
	heldChangesGauge = telemetry.Declare(telemetry.KindGauge, "sluice_snapshot_held",
		"Changes of the rules that are held for a broken row; 1 for a table that is held because it has shrunk.", "snapshot")
	loads = telemetry.Declare(telemetry.KindCounter, "sluice_snapshot_loads_total",
		"Snapshots put in force.", "snapshot")
	refusals = telemetry.Declare(telemetry.KindCounter, "sluice_snapshot_refusals_total",
		"Snapshots refused. One that is sent again unchanged counts once.", "snapshot")
)

// report sets the gauges. The age moves by itself, so call it on a timer.
func (d *document) report() {
	status := d.currentStatus()
	number, _ := strconv.ParseInt(status.Version, 16, 64)
	d.meter.Observe(versionGauge, number, d.name)
	d.meter.Observe(rowsGauge, int64(status.Rows), d.name)
	d.meter.Observe(ageGauge, int64(status.Age().Seconds()), d.name)
	d.meter.SetFlag(refusedGauge, status.Refusal != nil, d.name)
	d.meter.Observe(heldChangesGauge, int64(status.Held), d.name)
}
