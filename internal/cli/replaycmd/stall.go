package replaycmd

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

// slowPipelineFactor gives a command longer where nothing is known to be wrong, since its processors may only be slow.
const slowPipelineFactor = 10

// stall notices that a command stands still. Unlike a job, it has a person waiting for it.
type stall struct {
	timeout time.Duration

	mu      sync.Mutex
	movedAt time.Time
	setback error // the latest since then
}

func (s *stall) moved() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.movedAt, s.setback = time.Now(), nil
}

// noteSetback keeps why the command could not go on, until it does.
func (s *stall) noteSetback(cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.setback = cause
}

// gotCursor is progress only after a wait for the cursor: every attempt begins so, and also one that fails each time.
func (s *stall) gotCursor() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if errors.Is(s.setback, errCursorHeld) {
		s.movedAt, s.setback = time.Now(), nil
	}
}

// check gives an error once the command has stood still for too long. Awaited says what keeps its components from being ready.
func (s *stall) check(awaited []string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.setback != nil && !slices.Contains(awaited, s.setback.Error()) {
		awaited = append(awaited, s.setback.Error())
	}
	limit := s.timeout
	if len(awaited) == 0 {
		limit, awaited = slowPipelineFactor*limit, []string{"a processor or an output has not finished a batch"}
	}
	if time.Since(s.movedAt) < limit {
		return nil
	}
	return fmt.Errorf("no progress for %s: %s. The same command goes on from here, and --timeout waits longer", limit, strings.Join(awaited, "; "))
}
