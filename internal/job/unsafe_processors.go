package job

import (
	"cmp"
	"slices"

	"github.com/sluice/sluice/internal/plugin"
)

// onWholeBatches is for a processor whose result depends on which records share a batch, which is chance.
func onWholeBatches(p placement) bool { return !p.alone && !p.aside }

const outsideLoops = "outside `for_each`, `parallel` and `branch`"

var aroundRules = Hazard{
	"around `rules`, behind any input", "it keeps neither the error nor the target of what `rules` makes, so a failed record would be written as it came",
	"Move `rules` out of it", func(p placement) bool { return p.reaches(isRules) },
}

// readsOwnWrites says whether a `cache` processor reads what a processor or an output of its stream changes.
func readsOwnWrites(p placement) bool {
	reads := func(c *Component) bool { return c.text("operator") == "get" || c.text("operator") == "exists" }
	changes := func(c *Component) bool {
		return c.Name == "cache" && !reads(c) && slices.ContainsFunc(cachesOf(c), func(label string) bool {
			return slices.Contains(cachesOf(p.Component), label)
		})
	}
	return reads(p.Component) && slices.ContainsFunc(p.job.stream(), func(top *Component) bool {
		return slices.ContainsFunc(slices.Concat(reach(top, ProcessorKind), reach(top, OutputKind)), changes)
	})
}

// cachesOf gives the label of the cache that a `cache` processor or output uses, and those of its levels.
func cachesOf(c *Component) []string {
	labels := []string{cmp.Or(c.text("resource"), c.text("target"))}
	if cache := c.job.Resource(CacheKind, labels[0]); cache != nil {
		for _, level := range needs(cache) {
			labels = append(labels, level.Label)
		}
	}
	return labels
}

var processorDecisions = []Decision{
	{Kind: ProcessorKind, Names: names(plugin.RulesName), Note: "The inputs that load its rules and tables are not judged."},
	{
		Kind:  ProcessorKind,
		Names: names("bloblang", "compress", "decompress", "grok", "jmespath", "jq", "json_schema", "mapping", "mutation", "noop", "parse_log", "unarchive"),
		Note:  "Each works on one record at a time. A record that you delete counts as handled.",
	},
	{
		Kind:  ProcessorKind,
		Names: names("branch", "for_each", "parallel", "processors", "resource", "switch", "try"),
		Note:  "What is inside them is judged.",
	},
	{Kind: ProcessorKind, Names: names("group_by", "group_by_value", "split"), Note: "A `kafka_txn` output puts the results back in source order."},
	{Kind: ProcessorKind, Names: names("benchmark", "log", "metric", "rate_limit", "sleep", "sync_response"), Note: "They leave records alone, and see one again when it is read again."},
	{Kind: ProcessorKind, Names: names("command", "subprocess"), Note: "What the program does outside Kafka may happen more than once."},
	{Kind: ProcessorKind, Names: names("crash"), Note: "What was not committed is read again."},
	{Kind: ProcessorKind, Names: names("catch"), Note: "It clears errors: what it passes on is written as a result, and not as a dead letter."},
	{Kind: ProcessorKind, Names: names("workflow"), Note: "It notes a failed branch under `meta_path` and does not fail the record.", Hazards: []Hazard{aroundRules}},
	{Kind: ProcessorKind, Names: names("while"), Note: "What is inside it is judged.", Hazards: []Hazard{{
		"outside `for_each` and `parallel`", "it tests only the first record of a batch and loops over them all, and where batches begin is chance",
		"Put it inside `for_each`", func(p placement) bool { return !p.alone },
	}}},

	{Kind: ProcessorKind, Names: names("dedupe"), Hazards: []Hazard{always(
		"it remembers records outside the transaction, so those that are read again after an abort or a crash are dropped as duplicates and lost",
		"Remove it: Sluice makes no duplicates, and those of the source are for a compacted topic or the consumer to drop",
	)}},
	{Kind: ProcessorKind, Names: names("cache"), Note: "A write to the cache may happen more than once.", Hazards: []Hazard{
		{
			"with `operator: add`", "a record that is read again after an abort or a crash finds its own key, and fails as a duplicate",
			"Use `operator: set`", func(p placement) bool { return p.text("operator") == "add" },
		},
		{
			"with `operator: get` or `exists`, on a cache that the stream also changes",
			"a record that is read again after an abort or a crash finds what was stored the first time, so it is taken for a duplicate or gets another result",
			"Fill the cache from another stream. To reuse the answer to a request, use `cached`", readsOwnWrites,
		},
	}},
	{Kind: ProcessorKind, Names: names("cached"), Note: "It stores values only, without metadata.", Hazards: []Hazard{
		{
			"unless `skip_on` is true of every failed record", "it stores a failed record without its error, so the next one with that key passes as a success",
			"Add `skip_on: errored()`", func(p placement) bool { return !plugin.TakesEveryFailure(p.text("skip_on")) },
		},
		aroundRules,
	}},
	{Kind: ProcessorKind, Names: names("retry"), Note: "What is inside it is judged.", Hazards: []Hazard{{
		"after another processor, unless it is inside `try`", "it clears the error of a record that failed earlier, which is then written as if it had passed",
		"Put it inside `try`", func(p placement) bool { return !p.unflagged },
	}}},
	{Kind: ProcessorKind, Names: names("archive"), Note: "It suits a stock output, or a `branch` that sends a batch in one request.", Hazards: []Hazard{{
		"before a `kafka_txn` output, unless it opens a `branch`",
		"it merges messages into the first and forgets the errors of the rest, so failed records are written, and one dead letter takes the others with it",
		"Remove it; Kafka batches and compresses records by itself",
		func(p placement) bool { return p.toKafka && (!p.aside || !p.unflagged) },
	}}},
	{Kind: ProcessorKind, Names: names("bounds_check"), Hazards: []Hazard{{
		outsideLoops, "it drops the whole batch when one record is out of bounds, and the others are lost", "Put it inside `for_each`", onWholeBatches,
	}}},
	{Kind: ProcessorKind, Names: names("select_parts"), Hazards: []Hazard{{
		outsideLoops, "it drops records by their place in a batch, which is chance", "Put it inside `for_each`, or filter by content", onWholeBatches,
	}}},
	{Kind: ProcessorKind, Names: names("insert_part"), Hazards: []Hazard{{
		outsideLoops, "it adds a record for each batch, and where batches begin is chance", "Put it inside `for_each`", onWholeBatches,
	}}},
	{Kind: ProcessorKind, Names: names("http"), Note: "A request may be sent more than once.", Hazards: []Hazard{{
		"with `batch_as_multipart`, " + outsideLoops, "a response with fewer parts than the batch drops the remaining records",
		"Put it inside `branch`, which fails them instead", func(p placement) bool { return p.flag("batch_as_multipart") && onWholeBatches(p) },
	}}},
}
