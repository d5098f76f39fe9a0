package console

import (
	"cmp"
	"strings"

	dto "github.com/prometheus/client_model/go"
)

// metrics gives the series of a metric by its name.
type metrics func(name string) []*dto.Metric

// value is that of a counter or a gauge, or the sum of a timer's samples.
func value(series *dto.Metric) float64 {
	return series.GetCounter().GetValue() + series.GetGauge().GetValue() + series.GetHistogram().GetSampleSum()
}

func label(series *dto.Metric, name string) string {
	for _, pair := range series.GetLabel() {
		if pair.GetName() == name {
			return pair.GetValue()
		}
	}
	return ""
}

// sum adds up a metric's series, and says whether it has any.
func (m metrics) sum(name string) (total float64, reported bool) {
	all := m(name)
	for _, series := range all {
		total += value(series)
	}
	return total, len(all) > 0
}

// atEdge adds up one of Benthos's counters under a path of the config, without the sources of rules and tables.
func (m metrics) atEdge(name, root string) (total float64) {
	for path, n := range m.by(name, "path") {
		if strings.HasPrefix(path, root) && !strings.Contains(path, ".rules.") {
			total += n
		}
	}
	return total
}

// by adds up a metric's series for each value of one label.
func (m metrics) by(name, labelName string) map[string]float64 {
	sums := map[string]float64{}
	for _, series := range m(name) {
		sums[label(series, labelName)] += value(series)
	}
	return sums
}

type partition struct {
	Topic     string `json:"topic"`
	Partition string `json:"partition"`
}

func (m metrics) waitingPartitions() []partition {
	waiting := []partition{}
	for _, series := range m("sluice_kafka_partition_waiting") {
		if value(series) > 0 {
			waiting = append(waiting, partition{label(series, "topic"), label(series, "partition")})
		}
	}
	return waiting
}

// poll is a poll input, which may be the source of the rules or of a table.
type poll struct {
	Rows       float64 `json:"rows"`
	Failures   float64 `json:"failures"`
	Age        float64 `json:"age"`
	WriterWait float64 `json:"writerWait"`
}

func (m metrics) polls() map[string]poll {
	polls := map[string]poll{}
	for name, field := range map[string]func(*poll) *float64{
		"sluice_poll_rows_total":          func(p *poll) *float64 { return &p.Rows },
		"sluice_poll_failures_total":      func(p *poll) *float64 { return &p.Failures },
		"sluice_poll_age_seconds":         func(p *poll) *float64 { return &p.Age },
		"sluice_poll_writer_wait_seconds": func(p *poll) *float64 { return &p.WriterWait },
	} {
		for _, series := range m(name) {
			key := component(series)
			p := polls[key]
			*field(&p) = value(series)
			polls[key] = p
		}
	}
	return polls
}

// component names what reported a series, from the labels that Benthos adds.
func component(series *dto.Metric) string {
	name := cmp.Or(label(series, "label"), strings.TrimPrefix(label(series, "path"), "root."))
	if stream := label(series, "stream"); stream != "" {
		return stream + ": " + name
	}
	return name
}
