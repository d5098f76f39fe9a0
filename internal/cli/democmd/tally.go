package democmd

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
)

// tally compares the records on the result topics with what the events that were sent must give.
type tally struct {
	byTopic                         map[string]int
	dropped                         int // events that no rule is to match
	changed                         int // results of the changed rule
	lost, doubled, reordered, stray int
}

func count(sent int, results []*kgo.Record) tally {
	type place struct {
		topic string
		id    int // of an event or of a user
	}
	t := tally{byTopic: map[string]int{}}
	seen, latest := map[place]bool{}, map[place]int{}
	slices.SortFunc(results, func(a, b *kgo.Record) int { return cmp.Compare(a.Offset, b.Offset) })
	for _, r := range results {
		var value struct {
			ID      int
			EventID int `json:"event_id"`
			OS      string
		}
		err := json.Unmarshal(r.Value, &value)
		id := max(value.ID, value.EventID)
		e := newEvent(id)
		t.byTopic[r.Topic]++
		if value.OS != "" {
			t.changed++
		}
		switch {
		case err != nil || id >= sent || !slices.Contains(e.due(), r.Topic):
			t.stray++
		case seen[place{r.Topic, id}]:
			t.doubled++
		case id < latest[place{r.Topic, e.user}]:
			t.reordered++
		}
		seen[place{r.Topic, id}], latest[place{r.Topic, e.user}] = true, id
	}
	for id := range sent {
		due := newEvent(id).due()
		if len(due) == 0 {
			t.dropped++
		}
		for _, topic := range due {
			if !seen[place{topic, id}] {
				t.lost++
			}
		}
	}
	return t
}

func (t tally) faults() int { return t.lost + t.doubled + t.reordered + t.stray }

func (t tally) total() (n int) {
	for _, onTopic := range t.byTopic {
		n += onTopic
	}
	return n
}
