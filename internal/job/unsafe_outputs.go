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
		{Kind: OutputKind, Names: names("cache", "file", "http_server", "socket", "stdout", "subprocess", "websocket"), Note: "At least once: the position commits after the write."},
		{Kind: OutputKind, Names: names("http_client"), Note: "At least once: the position commits after the write.", Hazards: []Hazard{untimedBatching}},
		{Kind: OutputKind, Names: names("drop"), Note: "What you route there counts as delivered."},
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
			"this input has nobody to respond to, so the records are acknowledged and lost", "Use an output that keeps them",
		)}},
	}
}

var untimedBatching = Hazard{
	"with `batching` that has no `period`", "it waits for a full batch, while the input waits for the records in it to be acknowledged",
	"Set `batching.period`", func(p placement) bool {
		return batches(p) && p.text("batching", "period") == "" && !p.reaches(isOurOutput)
	},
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
