package main

import (
	"fmt"
	"maps"
	"slices"

	"github.com/sluice/sluice/tests/workload"
)

// mainPart is the main workload against every peer.
func mainPart(l *lab) error {
	w := workload.Events
	return l.tabulate(throughputColumns, l.versus(race{job: w, n: *records, window: *window}, "", l.configured("Sluice", w.Config()),
		l.configured("Sluice, unpacked", w.Config().Unpacked()), l.inBloblang(w, w.Config()),
		flink("Flink", 1000, "events"), flink("Flink, typed", 1000, "typed"), streams("Kafka Streams", 1000))...)
}

// ceilingPart is a pass-through rule against a client with no rules at all.
func ceilingPart(l *lab) error {
	w := workload.PassThrough
	return l.tabulate(throughputColumns, l.versus(race{job: w, n: *records, window: *window * 2 / 3}, "", l.configured("Sluice", w.Config()), l.ceiling())...)
}

// jobsPart is two jobs with many results for each record, against Flink.
func jobsPart(l *lab) error {
	var rows []row
	for _, w := range []workload.Workload{workload.Bids, workload.AppLog} {
		r := race{job: w, n: *records * 3 / 8, window: *window * 2 / 3}
		rows = append(rows, l.versus(r, w.Name+": ", l.configured("Sluice", w.Config()), flink("Flink", 1000, w.Name))...)
	}
	return l.tabulate(throughputColumns, rows...)
}

// shapesPart varies one thing at a time from a projection of 560-byte records, against Bloblang.
func shapesPart(l *lab) error {
	var rows []row
	add := func(r race, config workload.Config) {
		r.window = *window / 4
		rows = append(rows, l.versus(r, r.job.Name+": ", l.configured("Sluice", config), l.inBloblang(r.job, config))...)
	}
	for _, w := range []workload.Workload{
		workload.Projection, workload.PassThrough, workload.MergeOmit, workload.Explode(), workload.Regex, workload.Lookup(), workload.Decimal,
		workload.ManyRules(50), workload.ManyRules(10_000), workload.ManyFailures(), workload.MissingTarget(), workload.ManyTargets(500),
	} {
		add(race{job: w, n: *records}, w.Config())
	}
	small := *records / 4
	for _, partitions := range []int{1, 500} {
		w := workload.Partitioned(partitions)
		add(race{job: w, n: small}, w.Config())
	}
	for _, size := range []int{100, 10_000, 500_000} {
		w := workload.Sized(size)
		add(race{job: w, n: min(2*small, small*1000/size)}, w.Config())
	}
	for _, codec := range slices.Sorted(maps.Keys(codecs)) {
		if codec != "lz4" { // as every other row is
			w := workload.Projection
			w.Name = "compression " + codec
			config := w.Config()
			config.Output["compression"] = codec
			add(race{job: w, n: small, codec: codec}, config)
		}
	}
	return l.tabulate(throughputColumns, rows...)
}

// scalePart drains the main workload to its end, at one size and at ten times that.
func scalePart(l *lab) error {
	w, n := workload.Events, *records/4
	sluice, first := l.configured("Sluice", w.Config()), fmt.Sprint(n, " records")
	return l.tabulate(throughputColumns, l.row(race{job: w, n: n}, sluice, first, ""), l.row(race{job: w, n: 10 * n}, sluice, fmt.Sprint(10*n, " records"), first))
}

// isolationPart runs workloads under each isolation, and then beside a rule that fails on every record.
func isolationPart(l *lab) error {
	var rows []row
	compare := func(label string, w workload.Workload, config func(workload.Workload) workload.Config) {
		add := func(name string, w workload.Workload, against string) {
			sluice, r := l.configured(name, config(w)), race{job: w, n: *records, window: *window}
			if *profile != "" {
				sluice = profiled(sluice, label+name, r.window)
			}
			rows = append(rows, l.row(r, sluice, label+name, against))
		}
		add("by record", w, "")
		w.Isolated = true
		add("by rule", w, label+"by record")
		add("one more rule fails", workload.BesideAFailingRule(w), label+"by record")
	}
	compare("events: ", workload.Events, workload.Workload.Config)
	compare("events, unpacked: ", workload.Events, func(w workload.Workload) workload.Config { return w.Config().Unpacked() })
	compare("three rules: ", workload.ThreeRules(), workload.Workload.Config)
	return l.tabulate(throughputColumns, rows...)
}
