package workload

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

// Each shape isolates one kind of rule. They share the feed of Events, and write to the topic out unless they say otherwise.
var (
	PassThrough = shape("pass-through", Rule{}, ``, event.json)

	Projection = shape("projection", Rule{Transform: cleanTransform}, `root = `+cleanMapping, event.clean)

	MergeOmit = shape("merge and omit",
		Rule{Transform: `merge(omit(this, "currency"), {vip: this.user.level >= 3})`},
		`root = this`+"\n"+`root.currency = deleted()`+"\n"+`root.vip = this.user.level >= 3`,
		func(e event) []byte {
			kept := bytes.Replace(e.json(), []byte(`"currency":"CNY",`), nil, 1)
			return fmt.Appendf(kept[:len(kept)-1], `,"vip":%t}`, e.level >= 3)
		})

	Regex = shape("regex",
		Rule{Transform: "{id: this.event_id, item: regexExtract(this.page.url, `/item/(\\d+)`, 1)}"},
		`root = {"id": this.event_id, "item": this.page.url.re_find_object("/item/(?P<n>\\d+)").n}`,
		func(e event) []byte { return fmt.Appendf(nil, `{"id":"e-%09d","item":"%d"}`, e.number, e.item) })

	// Bloblang has no decimals, so it gets exact results from whole numbers.
	Decimal = shape("decimal",
		Rule{Transform: `{id: this.event_id, euros: decimal(decimal(this.amount) * decimal("0.8715"), 2)}`},
		`root = {"id": this.event_id, "euros": (((this.amount * 100).round() * 8715 + 5000) / 10000).floor() / 100}`,
		func(e event) []byte {
			cents := (e.cents*8715 + 5000) / 10000
			return fmt.Appendf(nil, `{"id":"e-%09d","euros":%d.%02d}`, e.number, cents/100, cents%100)
		})
)

func shape(name string, rule Rule, mapping string, value func(event) []byte) Workload {
	rule.ID, rule.TargetTopic = "shape", "${OUT}out"
	return Workload{
		Name: name, Feed: EventFeed, Rules: []Rule{rule}, Bloblang: mappingStep(`meta target_topic = "${OUT}out"`, mapping),
		Targets: []string{"out", DeadLetters},
		Results: func(i int) []Result { return []Result{{"out", "", func() []byte { return value(newEvent(i)) }}} },
	}
}

func mappingStep(lines ...string) string {
	return "- mapping: |\n    " + strings.ReplaceAll(strings.Join(lines, "\n"), "\n", "\n    ") + "\n"
}

// Explode makes two results of each record.
func Explode() Workload {
	w := shape("explode", Rule{Explode: "this.tags", Transform: `{id: this.event_id, tag: item}`},
		`root = this.tags.map_each(tag -> {"id": this.event_id, "tag": tag})`, nil)
	w.Bloblang += "- unarchive: { format: json_array }"
	w.Results = func(i int) (results []Result) {
		for _, tag := range newEvent(i).tags {
			results = append(results, Result{"out", "", text(`{"id":"e-%09d","tag":"t%d"}`, i, tag)})
		}
		return results
	}
	return w
}

// Lookup reads a table of 1,000 rows.
func Lookup() Workload {
	table, literal := Table{Key: "n"}, ""
	for n := range 1000 {
		table.Rows = append(table.Rows, Fields{"n": n, "name": fmt.Sprint("shop ", n)})
		literal += fmt.Sprintf(`"%d": "shop %d",`, n, n)
	}
	w := shape("lookup", Rule{Transform: `{id: this.event_id, shop: lookup("shops", this.ts % 1000).name}`},
		`root = {"id": this.event_id, "shop": {`+literal+`}.get((this.ts % 1000).string())}`,
		func(e event) []byte {
			return fmt.Appendf(nil, `{"id":"e-%09d","shop":"shop %d"}`, e.number, e.time()%1000)
		})
	w.Tables = map[string]Table{"shops": table}
	return w
}

// ManyRules has n rules. Fifty of them share the feed by their filters, and any others are for other topics.
func ManyRules(n int) Workload {
	const sharing = 50
	w := shape(fmt.Sprint(n, " rules"), Rule{}, "", func(e event) []byte {
		return fmt.Appendf(nil, `{"id":"e-%09d","rule":%d}`, e.number, e.time()%sharing)
	})
	w.Rules = nil
	var ours, others string
	for i := range n {
		rule := Rule{ID: fmt.Sprint("r", i), SourceTopic: fmt.Sprint("other-", i), TargetTopic: "${OUT}out", Transform: fmt.Sprintf(`{id: this.event_id, rule: %d}`, i)}
		result := fmt.Sprintf(`{"id": this.event_id, "rule": %d}`, i)
		if i < sharing {
			rule.SourceTopic, rule.Filter = "${IN}events-*", fmt.Sprintf("this.ts %% %d == %d", sharing, i)
			ours += fmt.Sprintf("%s => %s\n", rule.Filter, result)
		} else {
			others += fmt.Sprintf("@kafka_topic == %q => %s\n", rule.SourceTopic, result)
		}
		w.Rules = append(w.Rules, rule)
	}
	// Bloblang has its best case: it stops at the first match, and the rules that match come first.
	w.Bloblang = mappingStep(`meta target_topic = "${OUT}out"`, "root = match {\n"+ours+others+"}")
	return w
}

// ManyTargets deals the records round n topics.
func ManyTargets(n int) Workload {
	w := Projection
	w.Name, w.Targets = fmt.Sprint(n, " target topics"), append(numbered("t-", n), DeadLetters)
	w.Rules = []Rule{{ID: "deal", Transform: cleanTransform, TargetTopic: fmt.Sprintf("${OUT}t-{{ this.ts %% %d }}", n)}}
	w.Bloblang = mappingStep(fmt.Sprintf(`meta target_topic = "${OUT}t-" + (this.ts %% %d).string()`, n), "root = "+cleanMapping)
	w.Results = func(i int) []Result {
		e := newEvent(i)
		return []Result{{w.Targets[e.time()%n], "", e.clean}}
	}
	return w
}

// ManyFailures fails a tenth of the records.
func ManyFailures() Workload {
	w := shape("10% dead letters", Rule{Transform: `this.type == "heartbeat" ? fail("no heartbeats") : ` + cleanTransform},
		`root = if this.type == "heartbeat" { throw("no heartbeats") } else { `+cleanMapping+` }`, nil)
	w.Results = func(i int) []Result {
		e := newEvent(i)
		if e.kind == "heartbeat" {
			return []Result{{DeadLetters, "", e.json}}
		}
		return []Result{{"out", "", e.clean}}
	}
	return w
}

// MissingTarget sends a tenth of the records to a topic that does not exist.
func MissingTarget() Workload {
	w := ManyFailures()
	w.Name = "10% for a missing topic"
	w.Rules = []Rule{{ID: "route", Transform: cleanTransform, TargetTopic: `${OUT}{{ this.type == "heartbeat" ? "missing" : "out" }}`}}
	w.Bloblang = mappingStep(`meta target_topic = if this.type == "heartbeat" { "${OUT}missing" } else { "${OUT}out" }`, "root = "+cleanMapping)
	return w
}

// Partitioned is Projection on one topic of n partitions.
func Partitioned(n int) Workload {
	w := Projection
	w.Name = fmt.Sprint(n, " partitions")
	w.Feed.Name, w.Feed.Topics, w.Feed.Partitions = fmt.Sprint("partitions-", n), []string{"events-0"}, n
	return w
}

// Sized projects records of about that many bytes. The rule reads their first and their last field.
func Sized(size int) Workload {
	w := shape(fmt.Sprint(size, " B records"), Rule{Transform: `{id: this.event_id, count: this.count}`},
		`root = {"id": this.event_id, "count": this.count}`,
		func(e event) []byte { return fmt.Appendf(nil, `{"id":"e-%09d","count":%d}`, e.number, e.number%97) })
	w.Feed.Name = fmt.Sprint("bytes-", size)
	w.Feed.Value = func(i int) []byte {
		r, value := dice(i), fmt.Appendf(make([]byte, 0, size+64), `{"event_id":"e-%09d","lines":[`, i)
		for len(value) < size-50 {
			value = fmt.Appendf(value, `{"sku":"B%06d","shelf":"%s","cents":%d},`, r.IntN(1e6), oneOf(r, "art", "toys", "maps"), r.IntN(1e4))
		}
		return fmt.Appendf(value[:len(value)-1], `],"count":%d}`, i%97)
	}
	return w
}

// BesideAFailingRule is a workload of events under `isolation: rule`, with one more rule that fails on every record.
func BesideAFailingRule(healthy Workload) Workload {
	w := healthy
	w.Isolated, w.Rules = true, append(slices.Clone(w.Rules), Rule{ID: "broken", Filter: "this.type > 1"})
	w.Results = func(i int) []Result { return append(healthy.Results(i), Result{DeadLetters, "", newEvent(i).json}) }
	return w
}

// ThreeRules has three owners make a projection each of every record.
func ThreeRules() Workload {
	w := Projection
	w.Name, w.Rules, w.Targets = "three rules", nil, append(numbered("out-", 3), DeadLetters)
	for _, target := range w.Targets[:3] {
		w.Rules = append(w.Rules, Rule{ID: target, Transform: cleanTransform, TargetTopic: "${OUT}" + target})
	}
	w.Results = func(i int) (results []Result) {
		for _, target := range w.Targets[:3] {
			results = append(results, Result{target, "", newEvent(i).clean})
		}
		return results
	}
	return w
}
