package rules_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/rules"
)

// event gives an app event of about 560 bytes, or one with enough taps to reach size.
func event(r *rand.Rand, size int) string {
	kind := []string{"view", "view", "view", "view", "click", "click", "click", "purchase", "purchase", "heartbeat"}[r.IntN(10)]
	if size <= 100 {
		return fmt.Sprintf(`{"event_id":"e-%09d","type":"%s","user":{"id":%d},"amount":%d.25,"quantity":2}`, r.IntN(1e9), kind, 1<<53+r.IntN(1e5), r.IntN(1000))
	}
	text := fmt.Appendf(nil, `{"event_id":"e-%09d","ts":%d,"type":"%s","session":"%016x%016x",`+
		`"user":{"id":%d,"name":"user %d","phone":"138%08d","level":%d},`+
		`"device":{"os":"%s","version":"%d.%d","model":"Model %d","screen":[1080,2400]},`+
		`"geo":{"country":"CN","city":"%s","lat":%.4f,"lon":%.4f},`+
		`"page":{"url":"https://shop.example/item/%d?ref=%x&lang=zh","referrer":"https://search.example/?q=%x","title":"Item \"%d\" on sale"},`+
		`"amount":%d.%02d,"quantity":%d,"currency":"CNY","tags":["t%d","t%d"]`,
		r.IntN(1e9), 1740844800000+r.IntN(1e9), kind, r.Uint64(), r.Uint64(), 1<<53+r.IntN(1e5), r.IntN(1e5), r.IntN(1e8), r.IntN(6),
		[]string{"android", "ios", "harmony", "windows"}[r.IntN(4)], r.IntN(17), r.IntN(9), r.IntN(90),
		[]string{"上海", "北京", "Zürich", "São Paulo", "Austin"}[r.IntN(5)], r.Float64()*90, r.Float64()*180,
		r.IntN(1e6), r.Uint32(), r.Uint32(), r.IntN(1e6), r.IntN(1000), r.IntN(4)*25, 1+r.IntN(5), r.IntN(50), r.IntN(50))
	if size > 600 {
		for text = append(text, `,"taps":[`...); len(text) < size; {
			text = fmt.Appendf(text, `{"kind":"save","at":%d,"target":"button-%x"},`, r.IntN(1e9), r.Uint32())
		}
		text[len(text)-1] = ']'
	}
	return string(text) + "}"
}

const projection = `{id: this.event_id, ts: this.ts, uid: this.user.id, os: upper(this.device.os), city: this.geo.city,
	url: this.page.url, total: this.amount * this.quantity, vip: this.user.level >= 3}`

func mainJob() []row {
	return []row{
		{"filter": `this.type != "heartbeat"`, "transform": projection, "target_topic": "clean.{{ this.type }}", "target_key": "this.user.id"},
		{"filter": `this.type == "purchase" && this.amount > 900`, "target_topic": "alerts", "target_key": "this.user.id"},
	}
}

func manyRules(n int, topic func(i int) string) (rows []row) {
	for i := range n {
		rows = append(rows, row{"id": fmt.Sprint("many", i), "source_topic": topic(i), "transform": projection, "target_topic": "clean.{{ this.type }}",
			"filter": fmt.Sprintf(`this.device.model == "Model %d" && this.amount > %d`, i, i%1000)})
	}
	return rows
}

func otherTopic(i int) string { return fmt.Sprintf("other-%d%s", i, strings.Repeat("*", i%2)) }

func benchmark(b *testing.B, size int, rows ...row) {
	r := rand.New(rand.NewPCG(1, 2))
	inputs := make([]*rules.Input, max(min(4096, 4<<20/size), 8))
	for i := range inputs {
		inputs[i] = input(event(r, size))
	}
	benchmarkOn(b, compile(b, rows...), inputs, false)
}

// cpuTime is steadier than the clock on a busy machine, and includes the garbage collector.
func cpuTime() int64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return usage.Utime.Nano() + usage.Stime.Nano()
}

func reportCPU(b *testing.B, start int64) {
	b.ReportMetric(float64(cpuTime()-start)/float64(b.N), "cpu-ns/op")
}

func benchmarkOn(b *testing.B, set *rules.Ruleset, inputs []*rules.Input, mayFail bool) {
	runner := set.NewRunner()
	var results []record.Record
	b.SetBytes(int64(len(inputs[0].Record.Value)))
	b.ReportAllocs()
	defer reportCPU(b, cpuTime())
	for i := 0; b.Loop(); i++ {
		if i == len(inputs) {
			i = 0
		}
		if results = runner.Apply(results[:0], inputs[i]); !mayFail && len(results) > 0 && results[0].Err != nil {
			b.Fatal(results[0].Err)
		}
	}
}

func BenchmarkMainJob(b *testing.B) {
	for _, size := range []int{100, 560, 10_000, 500_000} {
		b.Run(fmt.Sprint(size, "B"), func(b *testing.B) { benchmark(b, size, mainJob()...) })
	}
}

// BenchmarkStandardDecode is a yardstick for the machine: what it costs just to decode an event into a map.
func BenchmarkStandardDecode(b *testing.B) {
	text := []byte(event(rand.New(rand.NewPCG(1, 2)), 560))
	defer reportCPU(b, cpuTime())
	for b.Loop() {
		fullDecode(text)
	}
}

func BenchmarkShape(b *testing.B) {
	for _, shape := range []struct {
		name string
		size int
		rule row
	}{
		{"pass", 560, row{"target_topic": "copy"}},
		{"filter", 560, row{"filter": `this.type == "none"`}},
		{"merge", 560, row{"transform": `merge(omit(this, "session", "user.phone"), {seen: this.ts})`}},
		{"merge", 500_000, row{"transform": `merge(omit(this, "session", "user.phone"), {seen: this.ts})`}},
		{"explode", 1100, row{"explode": "this.taps", "transform": `merge(item, {user: this.user.id})`}},
		{"explode", 500_000, row{"explode": "this.taps", "transform": `merge(item, {user: this.user.id})`}},
		{"loop", 1100, row{"transform": `{n: count(this.taps, .kind == "save"), at: max(map(this.taps, .at))}`}},
		{"extract", 560, row{"transform": "{ref: regexExtract(this.page.url, `[?&]ref=([^&]*)`, 1)}"}},
		{"replace", 560, row{"transform": "{title: regexReplace(this.page.title, `\\d+`, \"N\")}"}},
		{"lookup", 560, row{"transform": `{city: lookup("cities", this.quantity % 2 == 0 ? 21 : 44).name}`}},
		{"decimal", 560, row{"transform": `{eur: decimal(decimal(this.amount) * this.quantity * decimal("0.8715"), 2)}`}},
		{"divide", 560, row{"transform": `{each: decimal(decimal(this.amount) / 7, 2)}`}},
		{"time", 560, row{"transform": `{day: formatTime(fromUnix(this.ts, "ms"), "2006-01-02", "Asia/Shanghai")}`}},
		{"hmac", 560, row{"transform": `{user: hmacSHA256(this.user.id, secret("pepper")), phone: mask(this.user.phone, 3, 2)}`}},
		{"url", 560, row{"transform": `{ref: parseURL(this.page.url).query.ref}`}},
	} {
		b.Run(fmt.Sprintf("%s/%dB", shape.name, shape.size), func(b *testing.B) { benchmark(b, shape.size, shape.rule) })
	}
}

func BenchmarkFailingRecord(b *testing.B) {
	benchmarkOn(b, compile(b, mainJob()...), []*rules.Input{input(`{"type":"purchase","amount":"950"}`), input(`{"type":`)}, true)
}

func BenchmarkRules(b *testing.B) {
	b.Run("none_on_other_topics", func(b *testing.B) { benchmark(b, 560, mainJob()...) })
	b.Run("10000_on_other_topics", func(b *testing.B) { benchmark(b, 560, append(mainJob(), manyRules(10_000, otherTopic)...)...) })
	for _, n := range []int{1, 50, 10_000} {
		b.Run(fmt.Sprint(n, "_on_the_topic"), func(b *testing.B) { benchmark(b, 560, manyRules(n, func(int) string { return "events" })...) })
		b.Run(fmt.Sprint(n, "_on_the_topic_that_no_index_helps"), func(b *testing.B) {
			rows := manyRules(n, func(int) string { return "events" })
			for i, r := range rows {
				r["filter"] = fmt.Sprintf(`this.amount > %d && this.amount < %d`, i, i+1)
			}
			benchmark(b, 560, rows...)
		})
	}
}

func BenchmarkJob(b *testing.B) {
	for name, j := range loadJobs(b) {
		b.Run(name, func(b *testing.B) {
			set, inputs := j.compile(b)
			benchmarkOn(b, set, inputs[:j.Failed[0]], false)
		})
	}
}

// heldBy reports the memory that what build gives keeps alive.
func heldBy(build func() any) float64 {
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	built := build()
	runtime.GC()
	runtime.ReadMemStats(&after)
	runtime.KeepAlive(built)
	runtime.KeepAlive(build)
	return float64(after.HeapAlloc) - float64(before.HeapAlloc)
}

func BenchmarkCompile(b *testing.B) {
	for _, n := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			rows := snapshot(manyRules(n, otherTopic)...)
			build := func() any { return must(rules.Compile(rows, env)) }
			for b.Loop() {
				build()
			}
			b.ReportMetric(heldBy(build)/(1<<20), "MiB-held")
		})
	}
}

func tableOf(rows int) []byte {
	text := []byte("[")
	for i := range rows {
		text = fmt.Appendf(text, `{"id":%d,"name":"customer %d","tier":"gold","region":"eu-%d","limit":%d.50},`, i, i, i%40, i%9000)
	}
	text[len(text)-1] = ']'
	return text
}

func BenchmarkTable(b *testing.B) {
	text := tableOf(1_000_000)
	build := func() any { return must(rules.LoadTable(text, "id")) }
	b.Run("load", func(b *testing.B) {
		for b.Loop() {
			build()
		}
		b.ReportMetric(heldBy(build)/float64(len(text)), "x-own-size")
	})
	b.Run("lookup", func(b *testing.B) {
		big := rules.Tables{"cities": build().(*rules.Table)}
		require.Equal(b, 1_000_000, big["cities"].Len())
		inputs := make([]*rules.Input, 100_000)
		for i := range inputs {
			inputs[i] = input(fmt.Sprintf(`{"id":%d}`, rand.IntN(1e6)))
			inputs[i].Tables = big
		}
		benchmarkOn(b, compile(b, row{"transform": `lookup("cities", this.id).name`}), inputs, false)
	})
}
