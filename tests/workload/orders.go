package workload

import (
	"fmt"
	"strconv"
)

// Orders is the workload of the fault suite: small records with several results each, and a few that fail after
// their first results, some in a rule and some for want of a topic.
var Orders = Workload{
	Name:    "orders",
	Feed:    Feed{Name: "orders", Topics: numbered("orders-", 3), Partitions: 4, NumberPrefix: `"id":`, Value: func(i int) []byte { return newOrder(i).json() }},
	Rules:   OrderRules(0),
	Targets: []string{"all", "items", "shop.web", "shop.app", DeadLetters},
	Results: func(i int) []Result { return newOrder(i).results() },
}

// OrderRules gives the rules of Orders, with a stamp that shows in each result's headers.
func OrderRules(stamp int) []Rule {
	rules := []Rule{
		{ID: "all", TargetTopic: "${OUT}all"},
		{ID: "items", Explode: "this.items", Transform: "{id: this.id, sku: item}", TargetTopic: "${OUT}items"},
		{ID: "shop", Transform: "{id: this.id, doubled: this.cents * 2}", TargetTopic: "${OUT}shop.{{ this.shop }}"},
	}
	for i := range rules {
		rule := &rules[i]
		rule.SourceTopic, rule.Filter, rule.TargetKey = "${IN}orders-*", `this.shop != "test"`, "this.user"
		rule.TargetHeaders = fmt.Sprintf(`{%s: "%d"}`, StampHeader, stamp)
	}
	return rules
}

type order struct {
	number, user, items, cents int
	shop                       string
	garbled                    bool
}

func newOrder(i int) order {
	r := dice(i)
	o := order{number: i, user: r.IntN(1000), items: r.IntN(3), cents: r.IntN(1e5), shop: oneOf(r, "web", "web", "app", "app", "test")}
	switch r.IntN(2000) {
	case 0:
		o.shop = "closed"
	case 1, 2:
		o.shop, o.garbled = "web", true
	}
	return o
}

func (o order) json() []byte {
	cents := strconv.Itoa(o.cents)
	if o.garbled {
		cents = `"many"`
	}
	return fmt.Appendf(nil, `{"id":%d,"user":%d,"shop":"%s","cents":%s,"items":%s}`, o.number, o.user, o.shop, cents, []string{"[]", "[0]", "[0,1]"}[o.items])
}

func (o order) results() []Result {
	if o.garbled || o.shop == "closed" {
		return []Result{{DeadLetters, "", o.json}}
	}
	if o.shop == "test" {
		return nil
	}
	key := strconv.Itoa(o.user)
	results := []Result{{"all", key, o.json}}
	for sku := range o.items {
		results = append(results, Result{"items", key, text(`{"id":%d,"sku":%d}`, o.number, sku)})
	}
	return append(results, Result{"shop." + o.shop, key, text(`{"id":%d,"doubled":%d}`, o.number, o.cents*2)})
}

func text(format string, args ...any) func() []byte {
	return func() []byte { return fmt.Appendf(nil, format, args...) }
}
