package rules

import (
	"fmt"
	"testing"

	"github.com/sluice/sluice/internal/plugin"
)

// BenchmarkProcess includes making the messages, as an input does. With "passthrough", the adapter is all the cost.
func BenchmarkProcess(b *testing.B) {
	const batchSize = 1000
	values := make([]string, batchSize)
	for i := range values {
		values[i] = fmt.Sprintf(`{"event_id":%d,"type":%q,"amount":%d,"user":{"id":%d,"level":3},"page":{"url":"https://example.com/a/b"}}`,
			i, []string{"click", "view", "buy", "heartbeat"}[i%4], i, i*31)
	}
	records := sources("events-web", values...)
	for _, record := range records {
		record.Headers = nil
	}
	for _, job := range []struct{ name, config string }{
		{"passthrough", `inline: [{id: copy, target_topic: out}]`},
		{"events", events},
		{"isolated", events + "isolation: rule"},
		{"one_rule_fails", events + "  - {id: bad, filter: this.type > 1}\nisolation: rule"},
		{"failing", `inline: [{id: bad, filter: this.type > 1}]`},
	} {
		for _, packed := range []bool{true, false} {
			b.Run(fmt.Sprintf("%s/packed=%t", job.name, packed), func(b *testing.B) {
				p := mustBuild(b, job.config)
				b.ReportAllocs()
				for b.Loop() {
					process(b, p, plugin.Emit(b.Context(), records, packed))
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*batchSize), "ns/record")
			})
		}
	}
}
