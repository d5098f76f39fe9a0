package safety

import "github.com/sluice/sluice/internal/configfile"

const (
	rebatchHarm   = "it holds batches back to merge them, while the input waits for their acknowledgement before it reads on or commits"
	rebatchRemedy = "Remove the batching; the input makes batches itself"
)

// An input is judged only if a guarded one is inside it.
var inputDecisions = []Decision{
	{Kind: configfile.Input, Names: append(names(KafkaTxn), Polls...), Note: "The inputs that these checks guard."},
	{
		Kind:  configfile.Input,
		Names: names("csv", "file", "generate", "http_client", "http_server", "inproc", "socket", "socket_server", "stdin", "subprocess", "websocket"),
		Note:  "Their own guarantees apply, also with a `kafka_txn` output, which acknowledges after its commit.",
	},
	{Kind: configfile.Input, Names: names("read_until", "resource"), Note: "Acknowledgements pass through."},
	{Kind: configfile.Input, Names: names("batched"), Hazards: []Hazard{always(rebatchHarm, rebatchRemedy)}},
	{Kind: configfile.Input, Names: names("broker"), Note: "Each input commits its own transactions.", Hazards: []Hazard{
		{"with `batching`", rebatchHarm, rebatchRemedy, batches},
		{
			"with `copies`", "the copies share one identity, so they fence each other or emit the same rows",
			"Remove `copies`, and start more replicas to scale out", hasCopies,
		},
	}},
	{Kind: configfile.Input, Names: names("dynamic"), Hazards: []Hazard{always(
		"its inputs can be replaced over HTTP by ones that nothing has checked", "Use a `broker` input",
	)}},
	{Kind: configfile.Input, Names: names("sequence"), Note: "Acknowledgements pass through.", Hazards: []Hazard{{
		"with `sharded_join`", "it acknowledges records that it holds only in memory, so a crash loses them",
		"Remove `sharded_join`; to enrich records, use `tables` on the `rules` processor",
		func(s site) bool { kind := s.Text("sharded_join", "type"); return kind != "" && kind != "none" },
	}}},

	{Kind: configfile.Buffer, Names: names("none"), Note: "The default."},
	{Kind: configfile.Buffer, Names: names("memory"), Hazards: []Hazard{always(
		"it acknowledges records before they are written, so their position commits and a crash loses them",
		"Remove the buffer; the input reads ahead by itself",
	)}},
	{Kind: configfile.Buffer, Names: names("system_window"), Hazards: []Hazard{always(
		"it drops late records, and every record that is read again after a crash is late",
		"Remove the buffer, and compute windows in a consumer of the output",
	)}},
}
