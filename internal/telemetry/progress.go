package telemetry

import (
	"strconv"

	"github.com/sluice/sluice/internal/record"
)

// These metrics follow a job's progress, whatever its source and its sink are.
var (
	recordsIn   = Declare(KindCounter, "sluice_kafka_records_in_total", "Source records whose position has been committed. Polled rows have no topic.", "topic")
	deadLetters = Declare(KindCounter, "sluice_kafka_dead_letters_total", "Dead letters committed, by source topic and kind of cause.", "topic", "cause")
	restarts    = Declare(KindCounter, "sluice_kafka_restarts_total", "Failures after which reading went back to the committed positions.")
	waiting     = Declare(KindGauge, "sluice_kafka_partition_waiting", "1 while a partition waits at a record that can be neither written nor dead-lettered.", "topic", "partition")
)

// CountConsumed counts source records whose position has been committed.
func (m *Meter) CountConsumed(from record.Partition, n int) {
	m.Observe(recordsIn, int64(n), from.Topic)
}

// CountDeadLetters counts committed dead letters that have one kind of cause.
func (m *Meter) CountDeadLetters(from record.Partition, kind string, n int) {
	m.Observe(deadLetters, int64(n), from.Topic, kind)
}

// CountRestarts counts the times that a job went back to its committed positions.
func (m *Meter) CountRestarts(n int) { m.Observe(restarts, int64(n)) }

// SetWaiting says whether a partition waits at a record.
func (m *Meter) SetWaiting(p record.Partition, waits bool) {
	m.SetFlag(waiting, waits, p.Topic, strconv.Itoa(int(p.Index)))
}

// SetFlag sets a gauge to 1 or 0.
func (m *Meter) SetFlag(gauge *Metric, on bool, labels ...string) {
	var value int64
	if on {
		value = 1
	}
	m.Observe(gauge, value, labels...)
}
