package telemetry

import (
	"slices"
	"strings"
	"sync"
)

const (
	// MaxSeries bounds the label sets of one metric in one component: topics and rule ids come from data.
	MaxSeries = 1000
	// Overflow stands for every label of a series past MaxSeries. No topic can have this name.
	Overflow = "(other)"
)

// Report hands one value of a metric to the host.
type Report func(value int64, labels ...string)

// Meter reports the metrics of one component. It takes a lock, so call it per batch, not per record.
// A nil Meter reports nothing.
type Meter struct {
	open func(*Metric) Report

	mu       sync.Mutex
	families map[*Metric]*family
}

type family struct {
	report Report
	series map[string]struct{}
}

// NewMeter calls open once for each metric, at its first use.
func NewMeter(open func(*Metric) Report) *Meter {
	return &Meter{open: open, families: map[*Metric]*family{}}
}

// Observe reports a value, with one label value for each of the metric's labels.
func (m *Meter) Observe(metric *Metric, value int64, labels ...string) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	f := m.families[metric]
	if f == nil {
		f = &family{report: m.open(metric), series: map[string]struct{}{}}
		m.families[metric] = f
	}
	key := strings.Join(labels, "\x00")
	if len(f.series) < MaxSeries {
		f.series[key] = struct{}{}
	} else if _, known := f.series[key]; !known {
		labels = slices.Repeat([]string{Overflow}, len(labels))
	}
	f.report(value, labels...)
}
