package faults

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/tests/checker"
	"github.com/sluice/sluice/tests/workload"
)

// ownersKinds are the faults of a run with owners, unless it asks for others.
var ownersKinds = []string{"kill", "replace", "restart", "freeze", "evict"}

// A team is the owners of one table, and what they share.
type team struct {
	*watch
	table *workload.SharedTable
	turn  sync.Mutex // A job has one replay or backfill at a time.

	notesLock sync.Mutex // guards activity, and the table's list of duties
	activity  Activity
}

// RunOwners carries out a run in which five owners change one table of isolated rules. It lasts until it has had its
// faults, and each owner has finished a round.
func RunOwners(ctx context.Context, options Options) (report Report, err error) {
	if len(options.Kinds) == 0 {
		options.Kinds = ownersKinds
	}
	if options.strikes(theGroup) || options.strikes(theDatabase) {
		return report, errors.New("owners need their table and must know every replica: leave out the faults visit, rules and database")
	}
	table := workload.NewSharedTable()
	s := newTestbed(options, table.Workload())
	defer s.close()
	if err := s.setUp(ctx); err != nil {
		return report, err
	}
	t := &team{watch: s.newWatch(), table: table}
	if report.Records, err = s.underLoad(ctx, func(ctx context.Context) error { return t.workAmidFaults(ctx, &report) }); err != nil {
		return report, err
	}
	report.Activity = &t.activity
	return report, t.replayAndCheck(ctx, &report)
}

func (t *team) workAmidFaults(ctx context.Context, report *Report) error {
	watching, stopWatching := context.WithCancel(ctx)
	watched := make(chan error)
	go func() { watched <- t.follow(watching) }()

	working, ctx := errgroup.WithContext(ctx)
	calm := make(chan struct{})
	working.Go(func() error {
		defer close(calm)
		return t.torment(ctx, report)
	})
	for n, role := range roles {
		o := t.newOwner(ctx, role.name, n)
		working.Go(func() error {
			// A rule that is edited before the job has run it would have no text to go back to.
			o.await("the job to start", func() bool { return t.passedBelow() > 0 })
			for round := 0; o.err == nil && (round == 0 || !isClosed(calm)); round++ {
				role.play(o, round)
			}
			return o.err
		})
	}
	err := working.Wait()
	stopWatching()
	return errors.Join(err, <-watched)
}

func (t *team) newOwner(ctx context.Context, name string, number int) *owner {
	// The faults have the streams of random numbers from 0 up.
	return &owner{team: t, ctx: ctx, name: name, Rand: rand.New(rand.NewPCG(t.Seed, ^uint64(number)))}
}

// replayAndCheck replays twice. The second replay shows which letters are left, and doubles any result that one still owes by mistake.
func (t *team) replayAndCheck(ctx context.Context, report *Report) error {
	operator := t.newOwner(ctx, "operator", len(roles))
	operator.replay()
	before, err := t.client.Ends(ctx, t.targets()...)
	if err != nil {
		return err
	}
	if operator.replay(); operator.err != nil {
		return operator.err
	}
	check := checker.ForDuties(t.job.Feed, t.table.Duties, t.out, report.Records)
	err = t.readTargets(ctx, func(r *kgo.Record) {
		if end, _ := before.Lookup(r.Topic, r.Partition); r.Offset >= end.Offset {
			check.Observe(r, checker.LastReplay)
		} else {
			check.Observe(r, t.writerOf(ctx, r))
		}
	})
	report.Findings, t.activity.Traffic = check.Finish()
	return err
}

func (t *team) count(what *int) {
	t.notesLock.Lock()
	defer t.notesLock.Unlock()
	*what++
}
