package workload

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

const localDay = `{day: formatTime(fromUnix(this.at, "ms"), "2006-01-02", "Asia/Shanghai")}`

// AppLog splits an app's log into five streams, and explodes its two lists.
var AppLog = Workload{
	Name: "app_log_split",
	Feed: Feed{Name: "applog", Topics: []string{"ods.applog"}, Partitions: 12, NumberPrefix: `"d-`, Value: func(i int) []byte { return newLogEntry(i).json() }},
	Rules: inOrder("${IN}ods.applog", []Rule{
		{
			ID: "crash", TargetTopic: "${OUT}dwd.crash", TargetKey: "this.device.id", Filter: "this.crash != nil",
			Transform: `{device: this.device.id, code: this.crash.code, text: substr(this.crash.text ?? "", 0, 6), at: this.at}`,
		},
		{
			ID: "launch", TargetTopic: "${OUT}dwd.launch", TargetKey: "this.device.id", Filter: "this.launch != nil", Stop: true,
			Transform: `merge(omit(this, "crash"), ` + localDay + `)`,
		},
		{
			ID: "screen", TargetTopic: "${OUT}dwd.screen", TargetKey: "this.device.id", Filter: "this.screen != nil",
			Transform: `merge(omit(this, "crash", "impressions", "taps"), ` + localDay + `)`,
		},
		{
			ID: "impression", TargetTopic: "${OUT}dwd.impression", TargetKey: "this.device.id",
			Explode:   `map(this.impressions ?? [], merge(#, {slot: #index}))`,
			Transform: `merge(item, {device: this.device.id, screen: this.screen.name, at: this.at})`,
		},
		{
			ID: "tap", TargetTopic: "${OUT}dwd.tap", TargetKey: "this.device.id", Explode: "this.taps ?? []", Filter: `item.kind != "scroll"`,
			Transform: `{device: this.device.id, screen: this.screen.name, kind: item.kind, at: item.at ?? this.at}`,
		},
	}),
	Targets: []string{"dwd.crash", "dwd.launch", "dwd.screen", "dwd.impression", "dwd.tap", DeadLetters},
	Results: func(i int) []Result { return newLogEntry(i).results() },
}

var shanghai = time.FixedZone("Shanghai", 8*60*60)

type logEntry struct {
	device, system, screen string // a launch has no screen
	at, user, sku          int
	impressions            int
	taps                   []string
	crashed                bool
}

func newLogEntry(i int) logEntry {
	r := dice(i)
	e := logEntry{
		device: "d-" + strconv.Itoa(i), system: oneOf(r, "android", "ios"), at: 1740844000000 + i*97,
		user: r.IntN(1e7), sku: r.IntN(1e5), crashed: r.IntN(50) == 0,
	}
	if r.IntN(10) > 0 {
		e.screen, e.impressions = oneOf(r, "home", "shelf", "search", "pay"), r.IntN(5)
		for range r.IntN(3) {
			e.taps = append(e.taps, oneOf(r, "scroll", "save", "share"))
		}
	}
	return e
}

// context is the start of the entry, which the launch and screen streams keep.
func (e logEntry) context() string {
	device := fmt.Sprintf(`{"device":{"id":"%s","os":"%s","model":"Model %d","app":"4.%d.1","channel":"store"},"user":{"id":%d,"new":false},`,
		e.device, e.system, e.user%90, e.user%12, e.user)
	if e.screen == "" {
		return fmt.Sprintf(`%s"launch":{"via":"push","ms":%d},"at":%d`, device, e.sku%3000, e.at)
	}
	return fmt.Sprintf(`%s"screen":{"name":"%s","from":"home","ms":%d},"at":%d`, device, e.screen, e.sku%9000, e.at)
}

func (e logEntry) json() []byte {
	var impressions, taps []string
	for slot := range e.impressions {
		impressions = append(impressions, fmt.Sprintf(`{"sku":"B%d","ad":%t}`, e.sku+slot, slot == 1))
	}
	for n, kind := range e.taps {
		taps = append(taps, fmt.Sprintf(`{"kind":"%s"%s}`, kind, strings.Repeat(fmt.Sprintf(`,"at":%d`, e.at+n), n)))
	}
	entry := []byte(e.context())
	if e.screen != "" {
		entry = fmt.Appendf(entry, `,"impressions":[%s],"taps":[%s]`, strings.Join(impressions, ","), strings.Join(taps, ","))
	}
	if e.crashed {
		entry = append(entry, `,"crash":{"code":502,"text":"支付页🙂加载超时，请重试"}`...)
	}
	return append(entry, '}')
}

func (e logEntry) dated() []byte {
	return fmt.Appendf(nil, `%s,"day":"%s"}`, e.context(), time.UnixMilli(int64(e.at)).In(shanghai).Format(time.DateOnly))
}

func (e logEntry) results() (results []Result) {
	add := func(topic string, value func() []byte) { results = append(results, Result{topic, e.device, value}) }
	if e.crashed {
		add("dwd.crash", text(`{"device":"%s","code":502,"text":"支付页🙂加载","at":%d}`, e.device, e.at))
	}
	if e.screen == "" {
		add("dwd.launch", e.dated)
		return results
	}
	add("dwd.screen", e.dated)
	for slot := range e.impressions {
		add("dwd.impression", text(`{"sku":"B%d","ad":%t,"slot":%d,"device":"%s","screen":"%s","at":%d}`, e.sku+slot, slot == 1, slot, e.device, e.screen, e.at))
	}
	for n, kind := range e.taps {
		if kind != "scroll" {
			add("dwd.tap", text(`{"device":"%s","screen":"%s","kind":"%s","at":%d}`, e.device, e.screen, kind, e.at+n))
		}
	}
	return results
}
