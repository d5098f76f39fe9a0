package kafka

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/telemetry"
	"github.com/sluice/sluice/internal/txn"
)

const (
	sessionTimeout = 10 * time.Second // what a replica that is gone for good costs the others
	requestTimeout = 15 * time.Second
	heartbeatEvery = 500 * time.Millisecond // also how soon a rebalance is noticed
	twinWithin     = 30 * time.Second       // to be replaced twice in this time means that another replica has our name
	discoverEvery  = 3 * time.Second        // new topics and partitions
)

// group is a replica's membership of a consumer group. Its client fetches nothing: each attempt reads with a client
// of its own, so going back to the committed offsets needs no rebalance and leaves no stale record behind.
type group struct {
	conn         Connection
	name         string
	instance     string
	stays        bool // it has a stable name, and keeps its partitions over a restart
	subscription []kgo.Opt
	log          telemetry.Logger

	client *kgo.Client // nil until the first join
	quit   context.CancelFunc
	tasks  sync.WaitGroup

	replacedAt time.Time

	mu         sync.Mutex
	badge      badge
	assignment *assignment // nil between generations
	err        error       // of the group's management, not yet reported
	changed    chan struct{}
}

// newGroup always joins as a static member, since its instance id is how others tell which transactions are its.
func newGroup(conn Connection, name, instance string, log telemetry.Logger, subscription ...kgo.Opt) *group {
	return &group{
		conn: conn, name: name, instance: cmp.Or(instance, rand.Text()), stays: instance != "",
		subscription: subscription, log: log, changed: make(chan struct{}, 1), badge: badge{Since: time.Now().UnixNano()},
	}
}

func (g *group) worn() badge {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.badge
}

// join asks a seed that is known to answer first.
func (g *group) join(seed string) (err error) {
	ctx, quit := context.WithCancel(context.Background())
	g.quit = quit
	g.client, err = kgo.NewClient(g.conn.Options(append(slices.Clone(g.subscription),
		kgo.SeedBrokers(append([]string{seed}, g.conn.Seeds...)...),
		kgo.WithContext(ctx), kgo.ConsumerGroup(g.name), kgo.InstanceID(g.instance), kgo.DisableAutoCommit(),
		kgo.Balancers(balancer{kgo.RoundRobinBalancer(), g.worn}),
		kgo.SessionTimeout(sessionTimeout), kgo.RebalanceTimeout(sessionTimeout), kgo.HeartbeatInterval(heartbeatEvery),
		kgo.MetadataMaxAge(discoverEvery), kgo.WithHooks(g),
		kgo.MetadataMinAge(discoverEvery), // While a topic is missing, the client asks for it this often.
		kgo.OnPartitionsAssigned(g.assigned), kgo.OnPartitionsRevoked(g.revoked), kgo.OnPartitionsLost(g.revoked),
		kgo.AdjustFetchOffsetsFn(func(context.Context, map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
			return nil, nil
		}),
	)...)...)
	if err != nil {
		return txn.Fatalf("consumer group %s: %w", g.name, err)
	}
	return nil
}

func (g *group) assigned(_ context.Context, client *kgo.Client, partitions map[string][]int32) {
	a := &assignment{member: member{group: g.name, instance: g.instance}, partitions: partitions}
	a.member.id, a.member.generation = client.GroupMetadata()
	a.ctx, a.revoke = context.WithCancel(context.Background())
	g.update(func() { g.assignment = a })
	g.tasks.Go(func() { g.abortOrphans(a.ctx, client, false) })
}

// revoked holds the rebalance up until the session has made its last commit, so that its work need not be done again.
func (g *group) revoked(context.Context, *kgo.Client, map[string][]int32) {
	if a := g.takeAssignment(); a != nil {
		a.users.Wait()
	}
}

func (g *group) takeAssignment() (a *assignment) {
	g.update(func() { a, g.assignment = g.assignment, nil })
	if a != nil {
		a.revoke()
	}
	return a
}

// OnGroupManageError implements a hook of the client.
func (g *group) OnGroupManageError(err error) {
	if errors.Is(err, kerr.FencedInstanceID) {
		g.quit() // or it would rejoin for ever
	}
	g.update(func() { g.err = err })
}

func (g *group) update(change func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change()
	select {
	case g.changed <- struct{}{}:
	default:
	}
}

// acquire waits for an assignment that the broker still honours. The caller ends its use with users.Done.
func (g *group) acquire(ctx context.Context) (*assignment, error) {
	g.client.PollFetches(nil) //nolint:staticcheck // a nil context does not wait; this drops the client's copies of past errors
	for {
		g.mu.Lock()
		a, err := g.assignment, g.err
		g.err = nil
		if a != nil {
			a.users.Add(1)
		}
		g.mu.Unlock()
		if a != nil {
			if err = g.heartbeat(ctx, a); err == nil {
				return a, nil
			}
			a.users.Done()
		}
		switch {
		case errors.Is(err, kerr.FencedInstanceID):
			return nil, g.replaced(ctx)
		case err != nil && !errors.Is(err, kerr.RebalanceInProgress):
			return nil, fmt.Errorf("consumer group %s: %w", g.name, err)
		}
		select {
		case <-g.changed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// replaced is called when something else has joined under this instance id. That may have been a late request of our
// own, or of our predecessor. A late request comes once, and a second replica comes again, so the first time we rejoin.
func (g *group) replaced(ctx context.Context) error {
	if g.stays && time.Since(g.replacedAt) < twinWithin {
		return txn.Fatalf("another replica has joined group %s with the same instance_id, %s: give each its own", g.name, g.instance)
	}
	g.disconnect()
	g.replacedAt = time.Now()
	_ = pause(ctx, time.Second) // for any other late requests to land
	return fmt.Errorf("something else has joined group %s as %s", g.name, g.instance)
}

// heartbeat keeps a replica that was replaced from starting a producer, which would fence the healthy one.
func (g *group) heartbeat(ctx context.Context, a *assignment) error {
	request := kmsg.NewPtrHeartbeatRequest()
	request.Group, request.Generation, request.MemberID, request.InstanceID = g.name, a.member.generation, a.member.id, &g.instance
	response, err := request.RequestWith(ctx, g.client)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(response.ErrorCode)
}

// rebalance gives up the assignment, and with it the right of any request still on its way to commit an offset.
func (g *group) rebalance() {
	if g.takeAssignment() != nil {
		g.client.ForceRebalance()
	}
}

func (g *group) close(ctx context.Context) {
	if g.client == nil {
		return
	}
	g.takeAssignment()
	if !g.stays {
		if _, err := kadm.NewClient(g.client).LeaveGroup(ctx, kadm.LeaveGroup(g.name).InstanceIDs(g.instance)); err != nil {
			g.log.Debugf("Could not leave group %s: %v", g.name, err)
		}
	}
	g.disconnect()
}

func (g *group) disconnect() {
	g.quit()
	g.client.Close()
	g.takeAssignment()
	g.tasks.Wait()
	g.client = nil
	g.update(func() { g.err = nil })
}

// CheckInstanceID holds a replica's name to the rule that Kafka's own clients apply, which is that of topic names.
func CheckInstanceID(id string) error {
	if id != "" && !record.LegalTopic(id) {
		return fmt.Errorf("%q may hold only letters, digits, dots, underscores and hyphens", id)
	}
	return nil
}
