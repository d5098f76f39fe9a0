// Package telemetry is how Sluice's logic logs and measures without knowing its host.
package telemetry

import (
	"slices"
	"strings"
)

// Logger is the part of the host's logger that Sluice uses. No line may show a secret or a record's values.
type Logger interface {
	Debugf(format string, args ...any)
	Infof(format string, args ...any)
	Warnf(format string, args ...any)
	Errorf(format string, args ...any)
}

// Kind says how a metric takes a value.
type Kind string

// A counter adds the value, a gauge becomes it, and a timer takes it as a sample in nanoseconds.
const (
	KindCounter Kind = "counter"
	KindGauge   Kind = "gauge"
	KindTimer   Kind = "timer"
)

// Metric is declared once, in a package-level variable beside the code that reports it.
type Metric struct {
	Kind       Kind
	Name, Help string
	Labels     []string
}

var catalog []*Metric

// Declare adds a metric to the catalog.
func Declare(kind Kind, name, help string, labels ...string) *Metric {
	m := &Metric{kind, name, help, labels}
	catalog = append(catalog, m)
	return m
}

// Catalog lists the declared metrics by name.
func Catalog() []*Metric {
	return slices.SortedFunc(slices.Values(catalog), func(a, b *Metric) int { return strings.Compare(a.Name, b.Name) })
}
