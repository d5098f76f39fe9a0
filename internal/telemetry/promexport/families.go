package promexport

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"github.com/sluice/sluice/internal/telemetry"
)

// maxSeries bounds one metric in the whole process, since the stock `metric` processor takes labels from data.
const maxSeries = 10_000

// families holds every series. It is an unchecked collector: Benthos gives one name different sets of labels, in
// streams mode and under a metrics mapping, which a vector does not allow.
type families struct {
	log telemetry.Logger

	mu     sync.RWMutex
	byName map[string]*family
}

type family struct {
	kind   telemetry.Kind
	help   string
	series map[string]*series // by label names and values
}

func newFamilies(log telemetry.Logger) *families {
	return &families{log: log, byName: map[string]*family{}}
}

// open gives the function that finds or starts the series of a metric with given label values.
func (f *families) open(kind telemetry.Kind, name string, labels []string) func(values []string) *series {
	f.mu.Lock()
	defer f.mu.Unlock()
	fam := f.byName[name]
	if fam == nil {
		fam = &family{kind, helpFor(kind, name), map[string]*series{}}
		f.byName[name] = fam
	}
	if fam.kind != kind {
		f.log.Errorf("The %s %s is not exported, because a %s has that name", kind, name, fam.kind)
		return func([]string) *series { return discard }
	}
	prefix := strings.Join(labels, "\xff") + "\xff\xff"
	return func(values []string) *series {
		if len(values) != len(labels) {
			return discard
		}
		key := prefix + strings.Join(values, "\xff")
		f.mu.RLock()
		found := fam.series[key]
		f.mu.RUnlock()
		if found != nil {
			return found
		}
		return f.start(fam, name, prefix, labels, values)
	}
}

func (f *families) start(fam *family, name, prefix string, labels, values []string) *series {
	values = slices.Clone(values)
	for i, value := range values {
		values[i] = strings.ToValidUTF8(value, "\uFFFD")
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	key := prefix + strings.Join(values, "\xff")
	if fam.series[key] == nil && len(fam.series) >= maxSeries {
		values = slices.Repeat([]string{telemetry.Overflow}, len(values))
		key = prefix + strings.Join(values, "\xff")
	}
	if fam.series[key] == nil {
		fam.series[key] = newSeries(fam.kind, name, fam.help, labels, values)
	}
	return fam.series[key]
}

func (*families) Describe(chan<- *prometheus.Desc) {}

// Collect holds no lock while it sends, so that a slow scrape never stalls the records.
func (f *families) Collect(into chan<- prometheus.Metric) {
	var all []*series
	f.mu.RLock()
	for _, fam := range f.byName {
		all = slices.AppendSeq(all, maps.Values(fam.series))
	}
	f.mu.RUnlock()
	for _, s := range all {
		into <- s.metric
	}
}

func (f *families) read(name string) []*dto.Metric {
	var all []*series
	f.mu.RLock()
	if fam := f.byName[name]; fam != nil {
		all = slices.Collect(maps.Values(fam.series))
	}
	f.mu.RUnlock()
	read := make([]*dto.Metric, 0, len(all))
	for _, s := range all {
		if value := new(dto.Metric); s.metric.Write(value) == nil {
			read = append(read, value)
		}
	}
	return read
}

func helpFor(kind telemetry.Kind, name string) string {
	for _, metric := range telemetry.Catalog() {
		if metric.Name == name {
			return metric.Help
		}
	}
	return "A Benthos " + string(kind) + "."
}
