package workload

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
)

const placedAt = `date(this.placed, "2006-01-02 15:04:05.000", "UTC")`

// Bids runs the shapes of Nexmark's stateless queries as eight rules over one topic.
var Bids = Workload{
	Name: "nexmark_stateless",
	Feed: Feed{Name: "bids", Topics: []string{"bids"}, Partitions: 12, NumberPrefix: `"lot":`, Value: func(i int) []byte { return newBid(i).json() }},
	Rules: inOrder("${IN}bids", []Rule{
		{ID: "q0", TargetTopic: "${OUT}nx.q0"},
		{ID: "q1", TargetTopic: "${OUT}nx.q1", Transform: `{lot: this.lot, converted: decimal(decimal(this.cents) * decimal("0.8715"), 2)}`},
		{ID: "q2", TargetTopic: "${OUT}nx.q2", Filter: `this.lot % 49 == 0`, Transform: `pick(this, "lot", "cents")`},
		{
			ID: "q10", TargetTopic: "${OUT}nx.q10",
			Transform: `let t = ` + placedAt + `; {lot: this.lot, day: formatTime(t, "2006-01-02", "UTC"), minute: formatTime(t, "15:04", "UTC")}`,
		},
		{
			ID: "q13", TargetTopic: "${OUT}nx.q13", TargetKey: "this.lot", Filter: `lookup("halls", this.lot % 100) != nil`,
			Transform: `{lot: this.lot, hall: lookup("halls", this.lot % 100).name}`,
		},
		{
			ID: "q14", TargetTopic: "${OUT}nx.q14",
			Filter: `decimal(this.cents) * decimal("0.8715") > 871 && decimal(this.cents) * decimal("0.8715") < 5000`,
			Transform: `let h = int(formatTime(` + placedAt + `, "15", "UTC")); ` +
				`{lot: this.lot, shift: h >= 9 && h < 17 ? "office" : "after_hours", letters: count(split(this.memo, ""), # == "a")}`,
		},
		{
			ID: "q21", TargetTopic: "${OUT}nx.q21",
			Filter:    "lower(this.via) in [\"kiosk\", \"phone\"] || regexExtract(this.link, `[?&]src=([^&]*)`, 1) != nil",
			Transform: "{lot: this.lot, source: get({kiosk: \"k\", phone: \"p\"}, lower(this.via)) ?? regexExtract(this.link, `[?&]src=([^&]*)`, 1)}",
		},
		{
			ID: "q22", TargetTopic: "${OUT}nx.q22",
			Transform: `let p = split(parseURL(this.link).path, "/"); {lot: this.lot, dirs: [get(p, 1), get(p, 2), get(p, 3)]}`,
		},
	}),
	Tables:  map[string]Table{"halls": {Key: "n", Rows: []Fields{{"n": 50, "name": halls[50]}, {"n": 7, "name": halls[7]}}}},
	Targets: []string{"nx.q0", "nx.q1", "nx.q2", "nx.q10", "nx.q13", "nx.q14", "nx.q21", "nx.q22", DeadLetters},
	Results: func(i int) []Result { return newBid(i).results() },
}

var (
	halls    = map[int]string{50: "north", 7: "annex"}
	channels = map[string]string{"Kiosk": "k", "phone": "p"}
)

// inOrder gives rules one source topic, and the priority of their place in the list.
func inOrder(source string, rules []Rule) []Rule {
	for i := range rules {
		rules[i].SourceTopic, rules[i].Priority = source, i+1
	}
	return rules
}

type bid struct {
	lot, buyer, cents  int
	via, partner, memo string
	dirs               []string
	placed             time.Time
}

func newBid(i int) bid {
	r := dice(i)
	return bid{
		lot: i, buyer: r.IntN(1e6), cents: 100 + r.IntN(9900),
		via: oneOf(r, "Kiosk", "phone", "partner", "direct"), partner: oneOf(r, "", "", "p77", "p1024"),
		memo:   oneOf(r, "", "banana", "a地图a", "framed, with a small scratch at the back", "collect after the sale"),
		dirs:   []string{oneOf(r, "art", "toys", "maps"), oneOf(r, "oil", "old", "tin"), oneOf(r, "small", "large"), "view"}[:1+r.IntN(4)],
		placed: time.UnixMilli(1740787200000 + int64(i)*370).UTC(),
	}
}

func (b bid) json() []byte {
	query := "x=1"
	if b.partner != "" {
		query += "&src=" + b.partner
	}
	return fmt.Appendf(nil, `{"lot":%d,"buyer":%d,"cents":%d,"via":"%s","link":"https://bid.example.com/%s?%s","placed":"%s","memo":"%s"}`,
		b.lot, b.buyer, b.cents, b.via, strings.Join(b.dirs, "/"), query, b.placed.Format("2006-01-02 15:04:05.000"), b.memo)
}

func (b bid) results() []Result {
	exact := b.cents * 8715 // in ten-thousandths
	rounded := (exact + 50) / 100
	results := append(make([]Result, 0, 8),
		Result{"nx.q0", "", b.json},
		Result{"nx.q1", "", text(`{"lot":%d,"converted":%d.%02d}`, b.lot, rounded/100, rounded%100)},
		Result{"nx.q10", "", b.when},
		Result{"nx.q22", "", b.path})
	if b.lot%49 == 0 {
		results = append(results, Result{"nx.q2", "", text(`{"lot":%d,"cents":%d}`, b.lot, b.cents)})
	}
	if hall, ok := halls[b.lot%100]; ok {
		results = append(results, Result{"nx.q13", strconv.Itoa(b.lot), text(`{"lot":%d,"hall":"%s"}`, b.lot, hall)})
	}
	if exact > 871_0000 && exact < 5000_0000 {
		results = append(results, Result{"nx.q14", "", b.shift})
	}
	if source := cmp.Or(channels[b.via], b.partner); source != "" {
		results = append(results, Result{"nx.q21", "", text(`{"lot":%d,"source":"%s"}`, b.lot, source)})
	}
	return results
}

func (b bid) when() []byte {
	return fmt.Appendf(nil, `{"lot":%d,"day":"%s","minute":"%s"}`, b.lot, b.placed.Format(time.DateOnly), b.placed.Format("15:04"))
}

func (b bid) shift() []byte {
	shift := "after_hours"
	if hour := b.placed.Hour(); hour >= 9 && hour < 17 {
		shift = "office"
	}
	return fmt.Appendf(nil, `{"lot":%d,"shift":"%s","letters":%d}`, b.lot, shift, strings.Count(b.memo, "a"))
}

func (b bid) path() []byte {
	dirs := []string{"null", "null", "null"}
	for i, dir := range b.dirs[:min(3, len(b.dirs))] {
		dirs[i] = `"` + dir + `"`
	}
	return fmt.Appendf(nil, `{"lot":%d,"dirs":[%s]}`, b.lot, strings.Join(dirs, ","))
}
