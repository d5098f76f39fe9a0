package liverules

import (
	"fmt"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/rules"
	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/telemetry"
)

var (
	recordsTotal = telemetry.Declare(telemetry.KindCounter, "sluice_rules_records_total",
		"Records that came to the rules. One that is tried again counts again.", "topic")
	droppedTotal = telemetry.Declare(telemetry.KindCounter, "sluice_rules_dropped_total",
		"Records that gave no result.", "topic")
	failedTotal = telemetry.Declare(telemetry.KindCounter, "sluice_rules_failed_total",
		"Records that failed, once for each rule that failed on them. The rule is empty where the kind is gate_shut or no_rule.", "topic", "rule", "kind")
	resultsTotal = telemetry.Declare(telemetry.KindCounter, "sluice_rules_results_total",
		"Results that a rule made of a source topic's records.", "topic", "rule")
	matchedTotal = telemetry.Declare(telemetry.KindCounter, "sluice_rules_matched_total",
		"Records that a rule matched, unless a failure took its results back.", "rule")
)

// run counts consecutive records of one topic, so that locks and metrics cost once per run.
type run struct {
	topic                    string
	records, dropped, failed int64
	results                  map[route]int64
	failures                 map[cause]Failure
}

type route struct{ rule, target string }

// cause is what failures are grouped by. The message is not part of it, since it may differ for each record.
type cause struct {
	rule, column string
	position     int
	kind         fault.Kind
}

func newRun() run { return run{results: map[route]int64{}, failures: map[cause]Failure{}} }

func (r *run) reset() {
	r.records, r.dropped, r.failed = 0, 0, 0
	clear(r.results)
	clear(r.failures)
}

func (r *run) count(at *record.Entry, results []record.Record) {
	r.records++
	if len(results) == 0 {
		r.dropped++
	}
	for i := range results {
		if results[i].Err == nil {
			r.results[route{results[i].Rule, results[i].Target}]++
			continue
		}
		err := fault.From(results[i].Err)
		if err.Kind == fault.Kept { // Nothing has failed, and the replay tells of it.
			continue
		}
		if i == 0 {
			r.failed++
		}
		key := cause{err.Rule, err.Column, err.Position, err.Kind}
		r.failures[key] = Failure{Err: err, Count: r.failures[key].Count + 1, Topic: at.Topic, Partition: at.Partition, Offset: at.Offset}
	}
}

func (p *Processor) reportRun(r *run) {
	p.meter.Observe(recordsTotal, r.records, r.topic)
	if r.dropped > 0 {
		p.meter.Observe(droppedTotal, r.dropped, r.topic)
	}
	byRule := map[string]int64{} // a rule may have nearly as many targets as results, and a report costs more than a record
	for route, n := range r.results {
		byRule[route.rule] += n
	}
	for rule, n := range byRule {
		p.meter.Observe(resultsTotal, n, r.topic, rule)
	}
	for key, failure := range r.failures {
		p.meter.Observe(failedTotal, failure.Count, r.topic, key.rule, string(key.kind))
		if p.throttle.Once(fmt.Sprint(key)) {
			p.log.Warnf("%s failed: %v (further failures of this kind are only counted)", failure.place(), failure.Err)
		}
	}
	p.totals.add(r)
}

func (p *Processor) reportRule(rule string, counts rules.Counts) {
	p.meter.Observe(matchedTotal, counts.Matched, rule)
}
