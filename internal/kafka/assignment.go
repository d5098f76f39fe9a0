package kafka

import (
	"context"
	"sync"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/txn"
)

// member is the place in a consumer group under which positions were read. Brokers reject its commits once the group
// has moved on, which is what fences a frozen replica.
type member struct {
	cluster, group string
	instance, id   string
	generation     int32
}

// assignment is the partitions that one generation of the group gave to this replica.
type assignment struct {
	member     member
	partitions map[string][]int32
	ctx        context.Context // ends when it is revoked
	revoke     context.CancelFunc
	users      sync.WaitGroup
}

// within gives the partitions that exist, and counts the rest. An assignment may be older than the config or a topic.
func (a *assignment) within(meta Metadata) (existing map[string][]int32, unknown int) {
	existing = map[string][]int32{}
	for topic, indexes := range a.partitions {
		for _, index := range indexes {
			if int(index) < len(meta.Topics[topic].Partitions) {
				existing[topic] = append(existing[topic], index)
			} else {
				unknown++
			}
		}
	}
	return existing, unknown
}

// memberSession is what the sessions have in common whose positions a consumer group fences.
type memberSession struct {
	*writer
	client     *dialed
	assignment *assignment
	positions  record.Positions
}

// openSession waits for an assignment, and has load find the positions that go with it. If the assignment is revoked
// meanwhile, it starts over. Unless there is an error, the session owns the client.
func (g *group) openSession(ctx context.Context, client *dialed, w *writer, load func(context.Context, *memberSession) (txn.Session, error)) (txn.Session, error) {
	if err := w.checkCluster(client); err != nil {
		return nil, err
	}
	if g.client == nil {
		if err := g.join(client.seed); err != nil {
			return nil, err
		}
	}
	for {
		a, err := g.acquire(ctx)
		if err != nil {
			return nil, err
		}
		w.member = a.member
		loading, cancel := context.WithTimeout(a.ctx, 2*requestTimeout)
		stop := context.AfterFunc(ctx, cancel)
		session, err := load(loading, &memberSession{writer: w, client: client, assignment: a})
		stop()
		cancel()
		if err == nil {
			return session, nil
		}
		a.users.Done()
		if a.ctx.Err() == nil {
			return nil, err
		}
	}
}

func (s *memberSession) Positions() record.Positions { return s.positions }
func (s *memberSession) Ownership() context.Context  { return s.assignment.ctx }

func (s *memberSession) Close(ctx context.Context) {
	s.disconnect(ctx)
	s.client.Close()
	s.assignment.users.Done()
}
