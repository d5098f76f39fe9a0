package replaycmd

import (
	"context"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/txn"
)

const (
	maxCauses   = 1000
	otherCauses = "other causes"
)

// countingSink counts what a replay commits. In a dry run it passes on only the checks, and keeps the position in memory.
type countingSink struct {
	txn.Sink
	replay *replay
}

func (s countingSink) Open(ctx context.Context) (txn.Session, error) {
	session, err := s.Sink.Open(ctx)
	if err != nil {
		return nil, err
	}
	return &countingSession{Session: session, replay: s.replay}, nil
}

type countingSession struct {
	txn.Session
	replay         *replay
	topics, causes []string // of each result in the open transaction: its topic, or why it is a dead letter
}

func (s *countingSession) Positions() record.Positions {
	if !s.replay.dryRun {
		return s.Session.Positions()
	}
	s.replay.mu.Lock()
	defer s.replay.mu.Unlock()
	return record.Positions{{}: {Cursor: s.replay.at.bytes()}}
}

func (s *countingSession) Write(ctx context.Context, results []txn.Result, done func()) error {
	for i := range results {
		if result := &results[i]; result.DeadLetter {
			letter, _ := record.ReadDeadLetter(&result.Entry) // The coordinator has just made it.
			s.causes = append(s.causes, letter.Cause)
		} else {
			s.topics = append(s.topics, result.Entry.Topic)
		}
	}
	if s.replay.dryRun {
		done()
		return nil
	}
	return s.Session.Write(ctx, results, done)
}

func (s *countingSession) Commit(ctx context.Context, positions record.Positions) error {
	if !s.replay.dryRun {
		if err := s.Session.Commit(ctx, positions); err != nil {
			return err
		}
	}
	s.replay.mu.Lock()
	defer s.replay.mu.Unlock()
	counts := &s.replay.summary
	for _, topic := range s.topics {
		counts.Results[topic]++
	}
	for _, cause := range s.causes {
		if _, known := counts.Failed[cause]; !known && len(counts.Failed) >= maxCauses {
			cause = otherCauses
		}
		counts.Failed[cause]++
	}
	s.topics, s.causes = nil, nil
	return nil
}
