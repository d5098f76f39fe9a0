package replaycmd

import (
	"context"
	"errors"
	"fmt"

	"github.com/sluice/sluice/internal/kafka"
)

// replayInOrder is the replay for targets that keep only the last value of each key. It takes three passes. The rehearsal
// learns which slots the letters write to. Another reads on in their source partitions, to find the slots that a later
// record gives. The last writes all other results, for as long as the job stays stopped.
func (s *setup) replayInOrder(ctx context.Context, rehearsal, writing *pass) error {
	if s.consumer == nil {
		return errors.New("the rows that were polled after a letter's cannot be read again. Poll them anew with `sluice cursor set`, " +
			"and discard the letters with `sluice cursor set --replay CONFIG latest`")
	}
	if component := s.job.SideEffect(); component != nil {
		return fmt.Errorf("for that it runs the later records through the pipeline again, where %s would act on them a second time. Replay with a config without it", component)
	}
	sources, err := s.consumer.NewOnlooker()
	if err != nil {
		return err
	}
	defer sources.Close()
	if s.dryRun {
		fmt.Fprintln(s.notes, "A result goes to a compacted topic, so the replay itself will need the job stopped.")
	} else if writing.beforeCommit, err = s.keepStopped(ctx, sources, writing); err != nil {
		return err
	}
	later := newSuccessors()
	rehearsal.onlyLooks, rehearsal.tally, rehearsal.unit, rehearsal.overwrite = true, newTally(), "dead letters looked at", later.want
	if err := rehearsal.run(ctx); err != nil {
		return err
	}
	if err := s.readOn(ctx, sources, later); err != nil {
		return err
	}
	writing.overwrite = later.supersede
	return writing.run(ctx)
}

// keepStopped gives the check that precedes each commit. A job that starts after it writes behind the replay's results,
// since those have their offsets by then.
func (s *setup) keepStopped(ctx context.Context, sources *kafka.Onlooker, writing *pass) (func(context.Context) error, error) {
	stillStopped, err := sources.AwaitStopped(ctx)
	if errors.Is(err, kafka.ErrJobRuns) {
		return nil, fmt.Errorf("%w: stop every replica, replay, and start them again", err)
	}
	return func(ctx context.Context) error {
		err := stillStopped(ctx)
		if errors.Is(err, kafka.ErrJobRuns) {
			return writing.refuse(errors.New("the job has started meanwhile, so the last transaction was not committed: stop it, and replay the rest"))
		}
		return err
	}, err
}

// readOn has later see all that follows the letters, and fails unless it can then judge each of their results.
func (s *setup) readOn(ctx context.Context, sources *kafka.Onlooker, later *successors) error {
	var passed []kafka.Extent
	err := s.inTime(ctx, func(ctx context.Context) (err error) {
		passed, err = sources.Passed(ctx)
		return err
	})
	if err != nil {
		return err
	}
	at, letters, err := s.look(ctx)
	if err != nil {
		return err
	}
	_, waiting := at.split(letters)
	if err := s.eachLetter(ctx, waiting, later.noteWaiting); err != nil {
		return err
	}
	later.limitTo(passed)
	later.rulesNameTargets = s.job.PackingObstacle() == "" && len(s.job.Processors) == 1 && s.job.Outputs[0].Topic == ""
	reading := &pass{setup: s, work: later, from: sources.Peeker, unit: "later records read", tally: newTally(), onlyLooks: true, observe: later.observe}
	if err := reading.run(ctx); err != nil {
		return err
	}
	return later.checkKnown(func(read kafka.Extent) (removed int64, err error) {
		if may, err := sources.MayBeCompacted(ctx, read.Topic); err != nil || !may {
			return -1, err
		}
		return sources.LastRemoved(ctx, read)
	})
}
