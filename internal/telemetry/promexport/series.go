package promexport

import (
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/sluice/sluice/internal/telemetry"
)

// series is a metric with its label values. It serves as Benthos's counter, gauge and timer alike.
type series struct {
	metric  prometheus.Metric
	observe func(float64)
}

var discard = &series{observe: func(float64) {}}

// The buckets reach from a batch in a processor to a poll that waits for a long transaction.
var bucketSeconds = []float64{.0001, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 10, 60}

func newSeries(kind telemetry.Kind, name, help string, labels, values []string) *series {
	constant := prometheus.Labels{}
	for i, label := range labels {
		if label == "le" && kind == telemetry.KindTimer {
			label = "le_" // a histogram has that label already, and the library panics
		}
		constant[label] = values[i]
	}
	switch kind {
	case telemetry.KindCounter:
		counter := prometheus.NewCounter(prometheus.CounterOpts{Name: name, Help: help, ConstLabels: constant})
		return &series{counter, func(by float64) { counter.Add(max(by, 0)) }}
	case telemetry.KindGauge:
		gauge := prometheus.NewGauge(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: constant})
		return &series{gauge, gauge.Set}
	}
	unit := float64(time.Nanosecond)
	if strings.HasSuffix(name, "_seconds") {
		unit = float64(time.Second)
	}
	buckets := make([]float64, len(bucketSeconds))
	for i, seconds := range bucketSeconds {
		buckets[i] = seconds * (float64(time.Second) / unit)
	}
	histogram := prometheus.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, ConstLabels: constant, Buckets: buckets})
	return &series{histogram, func(nanoseconds float64) { histogram.Observe(nanoseconds / unit) }}
}

func (s *series) Incr(by int64)            { s.observe(float64(by)) }
func (s *series) IncrFloat64(by float64)   { s.observe(by) }
func (s *series) Set(value int64)          { s.observe(float64(value)) }
func (s *series) SetFloat64(value float64) { s.observe(value) }
func (s *series) Timing(nanoseconds int64) { s.observe(float64(nanoseconds)) }
