package democmd

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	alertsTopic = "alerts"
	deadTopic   = "etl.dead"
)

var (
	sourceTopics = []string{"events-web", "events-app"}
	resultTopics = []string{"clean.click", "clean.purchase", "clean.view", alertsTopic, deadTopic}
)

// event is what the demo remembers of a record that it sent. Its index is its id.
type event struct {
	kind   string
	user   int
	amount int
	faulty bool // its amount is text
}

// due lists the topics on which the example's rules must put the event.
func (e event) due() []string {
	switch {
	case e.faulty:
		return []string{"clean." + e.kind, deadTopic} // Only the rule big fails on it.
	case e.kind == "heartbeat":
		return nil
	case e.amount > 900:
		return []string{"clean." + e.kind, alertsTopic}
	}
	return []string{"clean." + e.kind}
}

func newEvent(id int) event {
	random := rand.New(rand.NewPCG(uint64(id), 0))
	e := event{kind: []string{"view", "view", "click", "click", "purchase", "heartbeat"}[random.IntN(6)], user: 1 + random.IntN(200)}
	if e.kind == "purchase" {
		e.amount = 1 + random.IntN(1000)
	}
	if id == 1234 || id == 5678 {
		e.kind, e.amount, e.faulty = "purchase", 950, true
	}
	return e
}

// record keeps a user's events in one partition, so that their order can be checked.
func (e event) record(id int) *kgo.Record {
	value := fmt.Sprintf(`{"event_id":%d,"type":%q,"user":{"id":%d,"email":"user%[3]d@example.com"},"device":{"os":%q}`,
		id, e.kind, e.user, []string{"android", "ios", "linux"}[e.user%3])
	if e.faulty {
		value += fmt.Sprintf(`,"amount":"%d"`, e.amount)
	} else if e.amount > 0 {
		value += fmt.Sprintf(`,"amount":%d`, e.amount)
	}
	return &kgo.Record{Topic: sourceTopics[e.user%2], Key: []byte(strconv.Itoa(e.user)), Value: []byte(value + "}")}
}

// sender sends the same events in every run.
type sender struct {
	client *kgo.Client
	sent   int
}

func (s *sender) send(ctx context.Context, n int) error {
	records := make([]*kgo.Record, n)
	for i := range records {
		records[i] = newEvent(s.sent).record(s.sent)
		s.sent++
	}
	return s.client.ProduceSync(ctx, records...).FirstErr()
}
