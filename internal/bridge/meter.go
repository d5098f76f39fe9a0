package bridge

import (
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/telemetry"
)

// NewMeter gives a component its meter, which reports through the host's metrics exporter.
func NewMeter(res *service.Resources) *telemetry.Meter {
	return telemetry.NewMeter(func(m *telemetry.Metric) telemetry.Report {
		switch m.Kind {
		case telemetry.KindGauge:
			return res.Metrics().NewGauge(m.Name, m.Labels...).Set
		case telemetry.KindTimer:
			return res.Metrics().NewTimer(m.Name, m.Labels...).Timing
		default:
			return res.Metrics().NewCounter(m.Name, m.Labels...).Incr
		}
	})
}
