package job

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/sluice/sluice/internal/plugin"
)

const (
	overKafka     = "around `kafka_txn`"
	rewriteHarm   = "when the stock output fails it writes the batch again, and the `kafka_txn` output beside it gets the records twice"
	rewriteWhen   = "over a child that holds both `kafka_txn` and a stock output"
	useDeadLetter = "Remove it, and set `dead_letter_topic` on the `kafka_txn` output"
)

func outputDecisions() []Decision {
	return []Decision{
		{Kind: OutputKind, Names: plugin.OutputNames(), Note: "Exactly once.", Hazards: []Hazard{
			{"with `batching`", rebatchHarm, rebatchRemedy, batches},
		}},
		{Kind: OutputKind, Names: names("stdout"), Note: "At least once as far as the descriptor. A program behind a pipe may lose what it has not yet read."},
		{Kind: OutputKind, Names: names("file"), Note: "At least once: the position commits after the write, which is not synced to the disk.", Hazards: []Hazard{{
			"with `codec: all-bytes` and a fixed `path`", "each record overwrites the one before", "Use `codec: lines`, or a `path` that differs for each record",
			func(p placement) bool {
				return p.text("codec") == "all-bytes" && !strings.Contains(p.text("path"), "${!") && !HasUnset(p.text("path"))
			},
		}}},
		{Kind: OutputKind, Names: names("cache"), Note: "At least once: the position commits after the write.", Hazards: []Hazard{{
			"into a cache that is only in memory", "the position outlasts the process, and the records do not", "Write to a `redis` or `file` cache", isVolatile,
		}}},
		{Kind: OutputKind, Names: names("http_server", "socket", "subprocess", "websocket"), Hazards: []Hazard{always(
			"it acknowledges a record once that is in a buffer, and never learns whether the other side has taken it, so the position commits and a failure there loses it",
			"Use `http_client`, which waits for an answer, or a `command` processor, which waits for the program's exit",
		)}},
		{Kind: OutputKind, Names: names("http_client"), Note: "At least once: the position commits after the write.", Hazards: []Hazard{untimedBatching}},
		{Kind: OutputKind, Names: names("drop"), Note: "What you route there counts as delivered. A failed record goes there only by an error route."},
		{Kind: OutputKind, Names: names("reject"), Note: "Nothing is lost, but the job reads again from its committed position until the record goes elsewhere."},
		{Kind: OutputKind, Names: names("resource"), Note: "The resource is judged."},

		{Kind: OutputKind, Names: names("broker"), Note: "Its `kafka_txn` outputs share one transaction.", Hazards: []Hazard{
			{"with `batching`, " + overKafka, rebatchHarm, rebatchRemedy, func(p placement) bool { return batches(p) && p.reaches(isOurOutput) }},
			untimedBatching,
			{
				"with `copies` and a `fan_out` pattern", "each copy writes every record", "Remove `copies`",
				func(p placement) bool { return hasCopies(p) && strings.HasPrefix(pattern(p), "fan_out") },
			},
			{
				"with `fan_out` or `fan_out_sequential`, " + rewriteWhen, rewriteHarm, "Use `pattern: fan_out_fail_fast`",
				func(p placement) bool {
					return (pattern(p) == "fan_out" || pattern(p) == "fan_out_sequential") && hasMixedChild(p)
				},
			},
		}},
		{Kind: OutputKind, Names: names("switch"), Note: "Its `kafka_txn` outputs share one transaction.", Hazards: []Hazard{
			{
				"with neither a last case that has no `check` nor `strict_mode`", "a record that matches no case, or on which a check fails, is acknowledged and lost",
				"End with a case that has no `check`. If its output is `drop`, begin with one that keeps what is `errored()`", func(p placement) bool { return !p.flag("strict_mode") && !catchesAll(p) },
			},
			{
				"with `retry_until_success`, " + rewriteWhen, rewriteHarm, "Remove `retry_until_success`",
				func(p placement) bool { return p.flag("retry_until_success") && hasMixedChild(p) },
			},
		}},
		{Kind: OutputKind, Names: names("fallback"), Note: "At least once, over stock outputs.", Hazards: []Hazard{
			{
				overKafka, "a batch that failed in part is written to two outputs, and what Kafka refuses shows only at the commit, too late to fall back",
				useDeadLetter, func(p placement) bool { return p.reaches(isOurOutput) },
			},
			{
				"around `drop`", "a failed write is acknowledged, and its records are lost", "Fall back to an output that keeps the records",
				func(p placement) bool { return p.reaches(func(c *Component) bool { return c.Name == "drop" }) },
			},
		}},
		{Kind: OutputKind, Names: names("retry"), Note: "At least once, over stock outputs.", Hazards: []Hazard{{
			overKafka, "a batch that is written again joins the transaction twice", "Remove it; `kafka_txn` retries by itself",
			func(p placement) bool { return p.reaches(isOurOutput) },
		}}},
		{Kind: OutputKind, Names: names("reject_errored"), Note: "It keeps failed records from a stock output, as `reject` does.", Hazards: []Hazard{{
			overKafka, "a failed record never reaches the dead letters, and stops the whole job, which reads it again without end",
			useDeadLetter, func(p placement) bool { return p.reaches(isOurOutput) },
		}}},
		{Kind: OutputKind, Names: names("drop_on"), Hazards: []Hazard{always(
			"it acknowledges records that it failed to write, so their position commits and they are lost", "Remove it, and use its `output` directly",
		)}},
		{Kind: OutputKind, Names: names("dynamic"), Hazards: []Hazard{always(
			"its outputs can be replaced over HTTP by ones that nothing has checked", "Use a `broker` output",
		)}},
		{Kind: OutputKind, Names: names("inproc"), Hazards: []Hazard{always(
			"the records go on in another stream, which may acknowledge them without writing them", "Join the two streams into one, or put a topic between them",
		)}},
		{Kind: OutputKind, Names: names("sync_response"), Hazards: []Hazard{always(
			"this input has nobody to respond to, so every write fails and the job never gets on", "Use an output that keeps them",
		)}},
	}
}

var untimedBatching = Hazard{
	"with `batching` that has no `period`", "it waits for a full batch, while the input waits for the records in it to be acknowledged",
	"Set `batching.period`", func(p placement) bool {
		return batches(p) && p.text("batching", "period") == "" && !p.reaches(isOurOutput)
	},
}

// isVolatile says whether no level of a `cache` output's cache outlasts the process.
func isVolatile(p placement) bool {
	return !slices.ContainsFunc(cachesOf(p.Component), func(label string) bool {
		return !p.job.Resource(CacheKind, label).Is(CacheKind, "lru", "memory", "multilevel", "noop", "ttlru")
	})
}

func pattern(p placement) string { return cmp.Or(p.text("pattern"), "fan_out") }

func catchesAll(p placement) bool {
	cases := cmp.Or(child(p.fields, "cases"), &yaml.Node{})
	check := strings.TrimSpace(p.text("cases", strconv.Itoa(len(cases.Content)-1), "check"))
	return check == "" || check == "true"
}

// hasMixedChild says whether one child can stage a batch for Kafka and yet report that it failed.
func hasMixedChild(p placement) bool {
	return slices.ContainsFunc(inner(p.Component), func(child *Component) bool {
		outputs := reach(child, OutputKind)
		return slices.ContainsFunc(outputs, isOurOutput) && slices.ContainsFunc(outputs, mayNack)
	})
}

// mayNack says whether an output can fail a batch that another output has already staged.
func mayNack(c *Component) bool {
	return !isOurOutput(c) && !c.Is(OutputKind, "drop", "broker", "switch", "resource")
}

// writesByItself says whether an output delivers a record as soon as it gets one.
func writesByItself(c *Component) bool {
	return isLeaf(c) && !isOurOutput(c) && !c.Is(OutputKind, "drop", "reject", "resource")
}
