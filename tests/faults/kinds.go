package faults

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice/sluice/tests/proxy"
	"github.com/sluice/sluice/tests/workload"
)

// pastTimeouts outlasts Sluice's default session and transaction timeouts.
const pastTimeouts = 12 * time.Second

type part int

const (
	aReplica part = iota
	theGroup
	aBroker
	theDatabase
)

type kind struct {
	name    string
	part    part
	weight  int
	inflict func(*fault) error
}

var kinds = []kind{
	{"kill", aReplica, 8, (*fault).kill},
	{"replace", aReplica, 1, func(f *fault) error { f.replica.renames++; return f.kill() }},
	{"restart", aReplica, 3, (*fault).restart},
	{"visit", theGroup, 3, (*fault).visit},
	{"freeze", aReplica, 1, (*fault).freeze},
	{"evict", aReplica, 1, (*fault).evict},
	{"cut", aReplica, 4, func(f *fault) error { return f.spoil((*proxy.KafkaProxy).Down, 0, time.Second) }},
	{"stall", aReplica, 1, func(f *fault) error { return f.spoil((*proxy.KafkaProxy).Stall, time.Second, pastTimeouts) }},
	{"delay", aReplica, 2, func(f *fault) error {
		return f.spoil(func(p *proxy.KafkaProxy) { p.Delay(200 * time.Millisecond) }, 2*time.Second, 5*time.Second)
	}},
	{"late-request", aReplica, 1, (*fault).lateRequest},
	{"lost-reply", aReplica, 4, func(f *fault) error { f.await(f.replica.link.LoseReply(f.step()).Answered); return nil }},
	{"broker", aBroker, 1, func(f *fault) error { return f.killBroker(int32(f.IntN(len(f.kafka.Brokers)))) }},
	{"group-coordinator", aBroker, 1, (*fault).killGroupCoordinator},
	{"txn-coordinator", aBroker, 1, (*fault).killTxnCoordinator},
	{"rules", theDatabase, 3, func(f *fault) error { f.stamp++; return f.rules.Store(workload.OrderRules(f.stamp)...) }},
	{"database", theDatabase, 1, (*fault).killDatabase},
}

// Kinds names the kinds of fault.
func Kinds() (names []string) {
	for _, k := range kinds {
		names = append(names, k.name)
	}
	return names
}

// strikes says whether a run may have a fault on that part.
func (o Options) strikes(p part) bool {
	return slices.ContainsFunc(kinds, func(k kind) bool { return k.part == p && (len(o.Kinds) == 0 || slices.Contains(o.Kinds, k.name)) })
}

func (f *fault) kill() error {
	f.replica.Kill()
	f.wait(0, time.Second)
	return f.replica.start()
}

func (f *fault) restart() error {
	if _, err := f.replica.Terminate(time.Minute); err != nil {
		return err
	}
	f.wait(0, 3*time.Second)
	return f.replica.start()
}

// visit has a further replica join and leave.
func (f *fault) visit() error {
	r, err := f.newReplica(visitor)
	if err != nil {
		return err
	}
	defer r.close()
	f.wait(2*time.Second, 5*time.Second)
	if err := r.check(); err != nil {
		return err
	}
	_, err = r.Terminate(time.Minute)
	return err
}

// freeze stops a replica in mid-transaction, where a zombie can do the most harm.
func (f *fault) freeze() error {
	held := f.replica.link.Hold(kmsg.Produce)
	f.await(held.Caught)
	f.replica.Freeze()
	held.Release()
	f.wait(pastTimeouts, pastTimeouts+3*time.Second)
	f.replica.Thaw()
	return nil
}

// evict makes a zombie that is wide awake: the group drops the replica, which works on until a heartbeat tells it so.
func (f *fault) evict() error {
	held := f.replica.link.Hold(kmsg.Heartbeat)
	defer held.Release()
	if !f.await(held.Caught) {
		return nil
	}
	request, err := held.Request.Decode()
	if err != nil {
		return err
	}
	beat, leave := request.(*kmsg.HeartbeatRequest), kmsg.NewPtrLeaveGroupRequest()
	leave.Group, leave.Members = f.group, []kmsg.LeaveGroupRequestMember{{MemberID: beat.MemberID, InstanceID: beat.InstanceID}}
	if _, err := leave.RequestWith(f.ctx, f.client); err != nil {
		f.logf("%s was not evicted: %v", f.replica, err) // the coordinator may be down
	}
	f.wait(4*time.Second, 6*time.Second)
	return nil
}

func (f *fault) spoil(how func(*proxy.KafkaProxy), least, most time.Duration) error {
	how(f.replica.link)
	f.wait(least, most)
	f.replica.link.Heal()
	return nil
}

// lateRequest delivers one step of a transaction long after its sender has given up on it.
func (f *fault) lateRequest() error {
	held := f.replica.link.Hold(f.step())
	defer held.Release()
	if f.await(held.Caught) {
		f.wait(pastTimeouts, pastTimeouts+3*time.Second)
	}
	return nil
}

func (f *fault) step() kmsg.Key {
	steps := []kmsg.Key{kmsg.Produce, kmsg.TxnOffsetCommit, kmsg.EndTxn, kmsg.EndTxn}
	return steps[f.IntN(len(steps))]
}

// await gives up after a while, as a replica may have no partition just then.
func (f *fault) await(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	case <-time.After(5 * time.Second):
		return false
	}
}

func (f *fault) killGroupCoordinator() error {
	found := f.client.Admin.FindGroupCoordinators(f.ctx, f.group)[f.group]
	if found.Err != nil {
		return found.Err
	}
	return f.killBroker(found.NodeID)
}

func (f *fault) killTxnCoordinator() error {
	listed, err := f.client.Admin.ListTransactions(f.ctx, nil, nil)
	var victim *kadm.ListedTransaction
	for id, transaction := range listed {
		if id != f.upstreamID() && (victim == nil || transaction.State == "Ongoing") {
			victim = &transaction
		}
	}
	if victim == nil {
		return errors.Join(errors.New("no transaction is listed"), err)
	}
	return f.killBroker(victim.Coordinator)
}

// killBroker returns once the broker is back in sync, so that the next kill leaves two good copies.
func (f *fault) killBroker(id int32) error {
	broker := f.kafka.Brokers[id]
	broker.Kill()
	f.wait(time.Second, 6*time.Second)
	if err := broker.Start(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(f.ctx, 3*time.Minute)
	defer cancel()
	for ; ctx.Err() == nil; sleep(ctx, 500*time.Millisecond) {
		all, err := f.client.Admin.ListTopicsWithInternal(ctx)
		inSync := err == nil
		all.EachPartition(func(p kadm.PartitionDetail) { inSync = inSync && len(p.ISR) == len(f.kafka.Brokers) })
		if inSync {
			f.logf("broker %d is back in sync", id)
			return nil
		}
	}
	return fmt.Errorf("broker %d is not back in sync: %w", id, ctx.Err())
}

func (f *fault) killDatabase() error {
	f.mysql.Kill()
	f.wait(2*time.Second, 6*time.Second)
	return f.mysql.Start()
}
