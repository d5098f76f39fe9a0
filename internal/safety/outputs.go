package safety

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/configfile"
)

const (
	overKafka     = "around `kafka_txn`"
	rewriteHarm   = "when the stock output fails it writes the batch again, and the `kafka_txn` output beside it gets the records twice"
	rewriteWhen   = "over a child that holds both `kafka_txn` and a stock output"
	useDeadLetter = "Remove it, and set `dead_letter_topic` on the `kafka_txn` output"
)

var outputDecisions = []Decision{
	{Kind: configfile.Output, Names: names(KafkaTxn), Note: "Exactly once.", Hazards: []Hazard{
		{"with `batching`", rebatchHarm, rebatchRemedy, batches},
	}},
	{Kind: configfile.Output, Names: names("cache", "file", "http_server", "socket", "stdout", "subprocess", "websocket"), Note: "At least once: the position commits after the write."},
	{Kind: configfile.Output, Names: names("http_client"), Note: "At least once: the position commits after the write.", Hazards: []Hazard{untimedBatching}},
	{Kind: configfile.Output, Names: names("drop"), Note: "What you route there counts as delivered."},
	{Kind: configfile.Output, Names: names("reject"), Note: "Nothing is lost, but the job reads again from its committed position until the record goes elsewhere."},
	{Kind: configfile.Output, Names: names("resource"), Note: "The resource is judged."},

	{Kind: configfile.Output, Names: names("broker"), Note: "Its `kafka_txn` outputs share one transaction.", Hazards: []Hazard{
		{"with `batching`, " + overKafka, rebatchHarm, rebatchRemedy, func(s site) bool { return batches(s) && s.reaches(isWriter) }},
		untimedBatching,
		{
			"with `copies` and a `fan_out` pattern", "each copy writes every record", "Remove `copies`",
			func(s site) bool { return hasCopies(s) && strings.HasPrefix(pattern(s), "fan_out") },
		},
		{
			"with `fan_out` or `fan_out_sequential`, " + rewriteWhen, rewriteHarm, "Use `pattern: fan_out_fail_fast`",
			func(s site) bool {
				return (pattern(s) == "fan_out" || pattern(s) == "fan_out_sequential") && hasMixedChild(s)
			},
		},
	}},
	{Kind: configfile.Output, Names: names("switch"), Note: "Its `kafka_txn` outputs share one transaction.", Hazards: []Hazard{
		{
			"with neither a last case that has no `check` nor `strict_mode`", "a record that matches no case, or on which a check fails, is acknowledged and lost",
			"End with a case that has no `check`. If its output is `drop`, begin with one that keeps what is `errored()`", func(s site) bool { return !s.Flag("strict_mode") && !catchesAll(s) },
		},
		{
			"with `retry_until_success`, " + rewriteWhen, rewriteHarm, "Remove `retry_until_success`",
			func(s site) bool { return s.Flag("retry_until_success") && hasMixedChild(s) },
		},
	}},
	{Kind: configfile.Output, Names: names("fallback"), Note: "At least once, over stock outputs.", Hazards: []Hazard{
		{
			overKafka, "a batch that failed in part is written to two outputs, and what Kafka refuses shows only at the commit, too late to fall back",
			useDeadLetter, func(s site) bool { return s.reaches(isWriter) },
		},
		{
			"around `drop`", "a failed write is acknowledged, and its records are lost", "Fall back to an output that keeps the records",
			func(s site) bool { return s.reaches(func(c *configfile.Component) bool { return c.Name == "drop" }) },
		},
	}},
	{Kind: configfile.Output, Names: names("retry"), Note: "At least once, over stock outputs.", Hazards: []Hazard{{
		overKafka, "a batch that is written again joins the transaction twice", "Remove it; `kafka_txn` retries by itself",
		func(s site) bool { return s.reaches(isWriter) },
	}}},
	{Kind: configfile.Output, Names: names("reject_errored"), Note: "It keeps failed records from a stock output, as `reject` does.", Hazards: []Hazard{{
		overKafka, "a failed record never reaches the dead letters, and stops the whole job, which reads it again without end",
		useDeadLetter, func(s site) bool { return s.reaches(isWriter) },
	}}},
	{Kind: configfile.Output, Names: names("drop_on"), Hazards: []Hazard{always(
		"it acknowledges records that it failed to write, so their position commits and they are lost", "Remove it, and use its `output` directly",
	)}},
	{Kind: configfile.Output, Names: names("dynamic"), Hazards: []Hazard{always(
		"its outputs can be replaced over HTTP by ones that nothing has checked", "Use a `broker` output",
	)}},
	{Kind: configfile.Output, Names: names("inproc"), Hazards: []Hazard{always(
		"the records go on in another stream, which may acknowledge them without writing them", "Join the two streams into one, or put a topic between them",
	)}},
	{Kind: configfile.Output, Names: names("sync_response"), Hazards: []Hazard{always(
		"this input has nobody to respond to, so the records are acknowledged and lost", "Use an output that keeps them",
	)}},
}

var untimedBatching = Hazard{
	"with `batching` that has no `period`", "it waits for a full batch, while the input waits for the records in it to be acknowledged",
	"Set `batching.period`", func(s site) bool {
		return batches(s) && s.Text("batching", "period") == "" && !s.reaches(isWriter)
	},
}

func pattern(s site) string { return cmp.Or(s.Text("pattern"), "fan_out") }

func catchesAll(s site) bool {
	cases, _ := s.Value("cases").([]any)
	check := strings.TrimSpace(s.Text("cases", strconv.Itoa(len(cases)-1), "check"))
	return check == "" || check == "true"
}

// hasMixedChild says whether one child can stage a batch for Kafka and yet report that it failed.
func hasMixedChild(s site) bool {
	return slices.ContainsFunc(inner(s.Component), func(child *configfile.Component) bool {
		outputs := reach(child, configfile.Output)
		return slices.ContainsFunc(outputs, isWriter) && slices.ContainsFunc(outputs, func(c *configfile.Component) bool {
			return !c.Is(configfile.Output, KafkaTxn, "drop", "broker", "switch", "resource")
		})
	})
}
