package job

import "github.com/sluice/sluice/internal/plugin"

const (
	rebatchHarm   = "it holds batches back to merge them, while the input waits for their acknowledgement before it reads on or commits"
	rebatchRemedy = "Remove the batching; the input makes batches itself"
)

// An input is judged only if it holds one that stores its position.
func inputDecisions() []Decision {
	return []Decision{
		{Kind: InputKind, Names: plugin.InputNames(), Note: "The inputs that these checks guard."},
		{
			Kind:  InputKind,
			Names: names("csv", "file", "generate", "http_client", "http_server", "inproc", "socket", "socket_server", "stdin", "subprocess", "websocket"),
			Note:  "Their own guarantees apply, also with a `kafka_txn` output, which acknowledges after its commit.",
		},
		{Kind: InputKind, Names: names("read_until", "resource"), Note: "Acknowledgements pass through."},
		{Kind: InputKind, Names: names("batched"), Hazards: []Hazard{always(rebatchHarm, rebatchRemedy)}},
		{Kind: InputKind, Names: names("broker"), Note: "Each input commits its own transactions.", Hazards: []Hazard{
			{"with `batching`", rebatchHarm, rebatchRemedy, batches},
			{
				"with `copies`", "the copies share one identity, so they fence each other or emit the same rows",
				"Remove `copies`, and start more replicas to scale out", hasCopies,
			},
		}},
		{Kind: InputKind, Names: names("dynamic"), Hazards: []Hazard{always(
			"its inputs can be replaced over HTTP by ones that nothing has checked", "Use a `broker` input",
		)}},
		{Kind: InputKind, Names: names("sequence"), Note: "Acknowledgements pass through.", Hazards: []Hazard{{
			"with `sharded_join`", "it acknowledges records that it holds only in memory, so a crash loses them",
			"Remove `sharded_join`; to enrich records, use `tables` on the `rules` processor",
			func(p placement) bool { kind := p.text("sharded_join", "type"); return kind != "" && kind != "none" },
		}}},

		{Kind: BufferKind, Names: names("none"), Note: "The default."},
		{Kind: BufferKind, Names: names("memory"), Hazards: []Hazard{always(
			"it acknowledges records before they are written, so their position commits and a crash loses them",
			"Remove the buffer; the input reads ahead by itself",
		)}},
		{Kind: BufferKind, Names: names("system_window"), Hazards: []Hazard{always(
			"it drops late records, and every record that is read again after a crash is late",
			"Remove the buffer, and compute windows in a consumer of the output",
		)}},
	}
}
