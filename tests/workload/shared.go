package workload

import "fmt"

// A SharedTable is the duties of five owners, each of whom has one target.
type SharedTable struct {
	All, Web      *Duty // archive's
	Large, Small  *Duty // billing's first rules, of which the second reads `matched`
	Empty, Filled *Duty // billing's last rules, of which the first has `stop`
	Index         *Duty // search's
	Contacts      *Duty // support's

	Duties []*Duty // those, and each that has been added
}

// NewSharedTable gives the duties that the job starts with. The fifth owner, growth, has none yet.
func NewSharedTable() *SharedTable {
	t := &SharedTable{
		All:      &Duty{Name: "all", Target: "archive", filter: "true", takes: func(order) bool { return true }},
		Web:      &Duty{Name: "web", Target: "archive", filter: `this.shop == "web"`, takes: func(o order) bool { return o.shop == "web" }},
		Large:    &Duty{Name: "large", Target: "billing", priority: -2, filter: "this.user >= 500", takes: func(o order) bool { return o.user >= 500 }},
		Small:    &Duty{Name: "small", Target: "billing", priority: -1, filter: "!matched", takes: func(o order) bool { return o.user < 500 }},
		Empty:    &Duty{Name: "empty", Target: "billing", priority: 1, stop: true, filter: "len(this.items) == 0", takes: func(o order) bool { return o.items == 0 }},
		Filled:   &Duty{Name: "filled", Target: "billing", priority: 2, filter: "true", takes: func(o order) bool { return o.items > 0 }},
		Index:    &Duty{Name: "index", Target: "search", filter: `this.shop != "test"`, takes: func(o order) bool { return o.shop != "test" }},
		Contacts: NewDuty("contacts", "support", 0),
	}
	t.Small.leader, t.Filled.leader = t.Large, t.Empty
	t.Duties = []*Duty{t.All, t.Web, t.Large, t.Small, t.Empty, t.Filled, t.Index, t.Contacts}
	for _, d := range t.Duties {
		d.Edits = []Edit{{Rule: d.Name}}
	}
	return t
}

// NewDuty gives a duty with no edit yet, which takes every third user. The variant says which.
func NewDuty(name, target string, variant int) *Duty {
	return &Duty{Name: name, Target: target, filter: fmt.Sprint("this.user % 3 == ", variant%3), takes: func(o order) bool { return o.user%3 == variant%3 }}
}

// Workload gives the job as it starts. It has no Results, since those follow from what the owners go on to do.
func (t *SharedTable) Workload() Workload {
	w := Workload{Name: "shared", Feed: Orders.Feed, Isolated: true, Targets: []string{"archive", "billing", "search", "support", "growth", DeadLetters}}
	for _, d := range t.Duties {
		w.Rules = append(w.Rules, d.Row(d.Edits[0]))
	}
	return w
}
