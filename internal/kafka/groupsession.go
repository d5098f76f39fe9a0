package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/txn"
)

// groupSession commits the offsets of one assignment.
type groupSession struct {
	*memberSession
	sink         *groupSink
	stopWatching context.CancelFunc
	watcher      sync.WaitGroup
}

func (s *groupSession) Commit(ctx context.Context, positions record.Positions) error {
	switch {
	case !s.inTransaction(): // The client would never end a transaction that holds no record.
	case s.sink.AtLeastOnce:
		if err := s.producer.commit(ctx, nil); err != nil {
			return err
		}
		if err := s.commitAlone(ctx, positions); err != nil {
			return txn.OnlyResultsCommitted{Cause: err}
		}
		return nil
	default:
		return s.producer.commit(ctx, func(ctx context.Context) error { return s.producer.addOffsets(ctx, s.member, positions) })
	}
	return s.commitAlone(ctx, positions)
}

// commitAlone commits offsets outside of any transaction.
func (s *groupSession) commitAlone(ctx context.Context, positions record.Positions) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	err := commitOffsets(ctx, s.client.Client, s.member, positions)
	if err == nil {
		return nil
	}
	// An unanswered request may yet arrive and take an offset back. Only a new generation fences it.
	if _, answered := errors.AsType[*kerr.Error](err); !answered && s.assignment.ctx.Err() == nil {
		s.sink.group.rebalance()
	}
	return fmt.Errorf("offsets of group %s: %w", s.member.group, err)
}

// watchAssignment asks for a rebalance if a partition has no reader. That happens in two ways. A static member that
// restarts gets its old partitions back, even if its config now names more topics. And the broker that this session
// asked at its start may not yet have known all the partitions of the assignment.
func (s *groupSession) watchAssignment(ctx context.Context, atStart Metadata) {
	_, unknownAtStart := s.assignment.within(atStart)
	for first := true; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(watchEvery):
		}
		described, groupErr := s.sink.group.describe(ctx, s.client.Client)
		meta, err := s.sink.existing(ctx, s.client.Client)
		if groupErr != nil || err != nil || described.State != "Stable" {
			continue
		}
		_, unknown := s.assignment.within(meta)
		if unknown < unknownAtStart || first && leavesOut(described.AssignedPartitions(), atStart) {
			s.sink.group.client.ForceRebalance()
			return
		}
		if unknownAtStart == 0 {
			return
		}
		first = false
	}
}

// leavesOut says whether a partition of the topics is assigned to nobody.
func leavesOut(assigned kadm.TopicsSet, meta Metadata) bool {
	for name, topic := range meta.Topics {
		if len(assigned[name]) < len(topic.Partitions) {
			return true
		}
	}
	return false
}

func (s *groupSession) Close(ctx context.Context) {
	s.stopWatching()
	s.watcher.Wait()
	s.memberSession.Close(ctx)
}
