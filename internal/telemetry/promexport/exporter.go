// Package promexport is the distribution's `prometheus` metrics exporter. It is not among the components that other
// Benthos builds import, since they have one of their own under that name.
package promexport

import (
	"context"
	"net/http"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/telemetry"
)

func spec() *service.ConfigSpec {
	return service.NewConfigSpec().Stable().
		Summary("Serves metrics for Prometheus at `/metrics`. It is the default.").
		Description("A timer is a histogram, in seconds if its name ends in `_seconds` and otherwise in nanoseconds. " +
			"The Go runtime's and the process's metrics are included. " +
			"A metric has at most 10,000 series; further ones are added up under the label value `" + telemetry.Overflow + "`.").
		Field(service.NewObjectField("").Default(map[string]any{}))
}

// Register registers the exporter, which Benthos then makes the default. The function that it gives reads the series of
// one metric of this process, far more cheaply than a scrape, and reads none if the config chose another exporter.
func Register() (read func(name string) []*dto.Metric) {
	var running atomic.Pointer[families]
	service.MustRegisterMetricsExporter("prometheus", spec(), func(_ *service.ParsedConfig, log *service.Logger) (service.MetricsExporter, error) {
		e := newExporter(log)
		running.Store(e.families)
		return e, nil
	})
	return func(name string) []*dto.Metric {
		if f := running.Load(); f != nil {
			return f.read(name)
		}
		return nil
	}
}

type exporter struct {
	registry *prometheus.Registry
	families *families
}

func newExporter(log telemetry.Logger) *exporter {
	e := &exporter{prometheus.NewRegistry(), newFamilies(log)}
	e.registry.MustRegister(e.families, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return e
}

func (e *exporter) NewCounterCtor(name string, labels ...string) service.MetricsExporterCounterCtor {
	open := e.families.open(telemetry.KindCounter, name, labels)
	return func(values ...string) service.MetricsExporterCounter { return open(values) }
}

func (e *exporter) NewGaugeCtor(name string, labels ...string) service.MetricsExporterGaugeCtor {
	open := e.families.open(telemetry.KindGauge, name, labels)
	return func(values ...string) service.MetricsExporterGauge { return open(values) }
}

func (e *exporter) NewTimerCtor(name string, labels ...string) service.MetricsExporterTimerCtor {
	open := e.families.open(telemetry.KindTimer, name, labels)
	return func(values ...string) service.MetricsExporterTimer { return open(values) }
}

// HandlerFunc is what Benthos serves at /metrics. One faulty series does not hide the others.
func (e *exporter) HandlerFunc() http.HandlerFunc {
	return promhttp.HandlerFor(e.registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}).ServeHTTP
}

func (e *exporter) Close(context.Context) error { return nil }
