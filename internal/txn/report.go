package txn

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/sluice/sluice/internal/host"
	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/telemetry"
)

var (
	recordsIn   = telemetry.Declare(telemetry.KindCounter, "sluice_kafka_records_in_total", "Source records whose position has been committed. Polled rows have no topic.", "topic")
	deadLetters = telemetry.Declare(telemetry.KindCounter, "sluice_kafka_dead_letters_total", "Dead letters committed, by source topic and kind of cause.", "topic", "cause")
	commits     = telemetry.Declare(telemetry.KindCounter, "sluice_kafka_commits_total", "Transactions committed.")
	commitTime  = telemetry.Declare(telemetry.KindTimer, "sluice_kafka_commit_seconds", "Time to flush and commit a transaction.")
	aborts      = telemetry.Declare(telemetry.KindCounter, "sluice_kafka_aborts_total", "Transactions given up. Their records are read again.")
	abortTime   = telemetry.Declare(telemetry.KindTimer, "sluice_kafka_abort_seconds", "Time to give up a transaction.")
	restarts    = telemetry.Declare(telemetry.KindCounter, "sluice_kafka_restarts_total", "Failures after which reading went back to the committed positions.")
	waiting     = telemetry.Declare(telemetry.KindGauge, "sluice_kafka_partition_waiting", "1 while a partition waits at a record that can be neither written nor dead-lettered.", "topic", "partition")
)

// repeatAfter is how long the log keeps quiet about something that goes on.
const repeatAfter = 30 * time.Second

// report tells the log and the metrics what happens. Only the writing goroutine calls it.
type report struct {
	log   telemetry.Logger
	meter *telemetry.Meter

	read     map[string]int // records by topic, in the open transaction
	waits    map[Lane]*repeat
	failing  repeat
	letters  int // since they were last logged
	letterAt time.Time
	ready    func() // ends the hold on the process's readiness, if there is one
}

// repeat keeps a line that would come again and again out of the log.
type repeat struct {
	line string
	at   time.Time
}

func (r *repeat) isNews(line string) bool {
	if line == r.line && time.Since(r.at) < repeatAfter {
		return false
	}
	r.line, r.at = line, time.Now()
	return true
}

func newReport(log telemetry.Logger, meter *telemetry.Meter) *report {
	for _, counter := range []*telemetry.Metric{commits, aborts, restarts} {
		meter.Observe(counter, 0)
	}
	return &report{log: log, meter: meter, read: map[string]int{}, waits: map[Lane]*repeat{}}
}

// opened keeps the process from being ready while the feed cannot be opened.
func (r *report) opened(err error) {
	if r.ready != nil {
		defer r.ready()
	}
	r.ready = nil
	if err != nil {
		r.ready = host.Hold(err.Error)
	}
}

func place(source *record.Entry) string {
	if source.Topic == "" {
		return "a record"
	}
	return fmt.Sprintf("%s:%d:%d", source.Topic, source.Partition, source.Offset)
}

func (r *report) wrote(b *Batch, p plan) {
	r.read[b.Lane.Topic] += p.sources
	wait := r.waits[b.Lane]
	switch {
	case p.stop != nil:
		if wait == nil {
			wait = &repeat{}
			r.waits[b.Lane] = wait
		}
		ReportWaiting(r.meter, b.Lane, true)
		line := fmt.Sprintf("Reading of %s waits at %s, which is tried again until it passes: %v", b.Lane, place(b.Sources[p.sources]), p.stop)
		if wait.isNews(line) {
			r.log.Errorf("%s", line)
		}
	case wait != nil:
		r.log.Infof("Reading of %s goes on", b.Lane)
		delete(r.waits, b.Lane)
		ReportWaiting(r.meter, b.Lane, false)
	}
}

// ReportWaiting sets the gauge that names a partition that does not move on.
func ReportWaiting(meter *telemetry.Meter, lane Lane, waits bool) {
	var value int64
	if waits {
		value = 1
	}
	meter.Observe(waiting, value, lane.Topic, strconv.Itoa(int(lane.Partition)))
}

func (r *report) consumed() {
	for topic, records := range r.read {
		r.meter.Observe(recordsIn, int64(records), topic)
	}
	clear(r.read)
	if r.failing.line != "" {
		r.log.Infof("Commits go through again")
		r.failing = repeat{}
	}
}

func (r *report) committed(took time.Duration, failures []failure) {
	r.meter.Observe(commits, 1)
	r.meter.Observe(commitTime, int64(took))
	counts := map[[2]string]int64{}
	for _, f := range failures {
		kind := "processor"
		if refused, ok := errors.AsType[*refusal](f.cause); ok {
			kind = refused.kind
		}
		counts[[2]string{f.source.Topic, kind}]++
	}
	for labels, n := range counts {
		r.meter.Observe(deadLetters, n, labels[:]...)
	}
	r.letters += len(failures)
	if len(failures) > 0 && time.Since(r.letterAt) > repeatAfter {
		last := failures[len(failures)-1]
		r.log.Warnf("Failed records: %d. The last is of %s: %s", r.letters, place(last.source), loggable(last.cause))
		r.letters, r.letterAt = 0, time.Now()
	}
}

func (r *report) aborted(took time.Duration) {
	r.meter.Observe(aborts, 1)
	r.meter.Observe(abortTime, int64(took))
}

func (r *report) epochEnded(cause error) {
	clear(r.read)
	for lane := range r.waits { // it may be another replica's now
		ReportWaiting(r.meter, lane, false)
	}
	if cause == nil {
		return
	}
	r.meter.Observe(restarts, 1)
	if r.failing.isNews(cause.Error()) {
		r.log.Warnf("Waiting to try again, from the last commit: %v", cause)
	}
}
