package telemetry_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/telemetry"
)

func TestLabelsFromDataMakeBoundedSeriesAndLoseNoCount(t *testing.T) {
	totals := map[string]int64{}
	meter := telemetry.NewMeter(func(*telemetry.Metric) telemetry.Report {
		return func(value int64, labels ...string) { totals[labels[0]] += value }
	})
	metric := &telemetry.Metric{Labels: []string{"topic"}}
	for i := range 3 * telemetry.MaxSeries {
		meter.Observe(metric, 1, fmt.Sprint(i))
	}
	meter.Observe(metric, 1, "0")
	require.Len(t, totals, telemetry.MaxSeries+1)
	require.EqualValues(t, 2, totals["0"])
	require.EqualValues(t, 2*telemetry.MaxSeries, totals[telemetry.Overflow])
}
