package workload

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
)

// EventFeed is ten topics of 560-byte events from a shop.
var EventFeed = Feed{
	Name: "events", Topics: numbered("events-", 10), Partitions: 2, NumberPrefix: `"e-`,
	Value: func(i int) []byte { return newEvent(i).json() },
}

// Events is the main workload: one rule cleans and routes, and another copies large purchases.
var Events = Workload{
	Name: "events",
	Feed: EventFeed,
	Rules: []Rule{
		{
			ID: "clean", SourceTopic: "${IN}events-*", Filter: `this.type != "heartbeat"`, Transform: cleanTransform,
			TargetTopic: "${OUT}clean.{{ this.type }}", TargetKey: "this.user.id",
		},
		{
			ID: "big", SourceTopic: "${IN}events-*", Filter: `this.type == "purchase" && this.amount > 900`,
			TargetTopic: "${OUT}alerts", TargetKey: "this.user.id",
		},
	},
	// Only the few events with two results pay for a list and its splitting.
	Bloblang: `
- mapping: |
    let clean = ` + cleanMapping + `
    let big = this.type == "purchase" && this.amount > 900
    meta kafka_key = this.user.id.string()
    meta target_topic = if $big { "both" } else { "${OUT}clean." + this.type }
    root = if this.type == "heartbeat" { deleted() } else if $big { [this, $clean] } else { $clean }
- switch:
    - check: '@target_topic == "both"'
      processors:
        - unarchive: { format: json_array }
        - mutation: meta target_topic = if this.exists("event_id") { "${OUT}alerts" } else { "${OUT}clean.purchase" }`,
	Targets: []string{"clean.view", "clean.click", "clean.purchase", "alerts", DeadLetters},
	Results: func(i int) (results []Result) {
		e := newEvent(i)
		if e.kind == "purchase" && e.cents > 90000 {
			results = append(results, Result{"alerts", e.key(), e.json})
		}
		if e.kind != "heartbeat" {
			results = append(results, Result{"clean." + e.kind, e.key(), e.clean})
		}
		return results
	},
}

const (
	cleanTransform = `{id: this.event_id, ts: this.ts, uid: this.user.id, os: upper(this.device.os), city: this.geo.city, ` +
		`url: this.page.url, total: this.amount * this.quantity, vip: this.user.level >= 3}`
	cleanMapping = `{"id": this.event_id, "ts": this.ts, "uid": this.user.id, "os": this.device.os.uppercase(), "city": this.geo.city, ` +
		`"url": this.page.url, "total": this.amount * this.quantity, "vip": this.user.level >= 3}`
)

type event struct {
	number                       int
	kind, system, city           string
	user                         int64 // above 2^53, so a trip through float64 shows
	item, level, quantity, cents int
	ref                          uint32
	tags                         [2]int
	rest                         *rand.Rand // for the fields that no rule reads
}

func newEvent(i int) event {
	r := dice(i)
	return event{
		number: i,
		kind:   oneOf(r, "view", "view", "view", "view", "click", "click", "click", "purchase", "purchase", "heartbeat"),
		system: oneOf(r, "android", "ios", "harmony", "windows"),
		city:   oneOf(r, "上海", "北京", "Zürich", "São Paulo", "Austin"),
		user:   9007199254740993 + r.Int64N(100000),
		item:   r.IntN(1e6), level: r.IntN(6), quantity: 1 + r.IntN(5), cents: r.IntN(4000) * 25,
		ref: r.Uint32(), tags: [2]int{r.IntN(50), r.IntN(50)}, rest: r,
	}
}

func (e event) key() string { return strconv.FormatInt(e.user, 10) }
func (e event) time() int   { return 1740844800000 + e.number }

func (e event) json() []byte {
	r := e.rest
	return fmt.Appendf(make([]byte, 0, 640), `{"event_id":"e-%09d","ts":%d,"type":"%s","session":"%016x%016x",`+
		`"user":{"id":%d,"name":"user %d","phone":"138%08d","level":%d},`+
		`"device":{"os":"%s","version":"%d.%d","model":"Model %d","screen":[1080,2400]},`+
		`"geo":{"country":"CN","city":"%s","lat":%d.%04d,"lon":%d.%04d},`+
		`"page":{"url":"https://shop.example/item/%d?ref=%x&lang=zh","referrer":"https://search.example/?q=%x","title":"Item \"%d\" on sale"},`+
		`"amount":%d.%02d,"quantity":%d,"currency":"CNY","tags":["t%d","t%d"]}`,
		e.number, e.time(), e.kind, r.Uint64(), r.Uint64(), e.user, r.IntN(1e5), r.IntN(1e8), e.level,
		e.system, r.IntN(17), r.IntN(9), r.IntN(90), e.city, r.IntN(90), r.IntN(1e4), r.IntN(180), r.IntN(1e4),
		e.item, e.ref, r.Uint32(), r.IntN(1e6), e.cents/100, e.cents%100, e.quantity, e.tags[0], e.tags[1])
}

func (e event) clean() []byte {
	return fmt.Appendf(make([]byte, 0, 224), `{"id":"e-%09d","ts":%d,"uid":%d,"os":"%s","city":"%s",`+
		`"url":"https://shop.example/item/%d?ref=%x&lang=zh","total":%v,"vip":%t}`,
		e.number, e.time(), e.user, strings.ToUpper(e.system), e.city, e.item, e.ref, float64(e.cents*e.quantity)/100, e.level >= 3)
}
