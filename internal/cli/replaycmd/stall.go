package replaycmd

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// slowPipelineFactor gives a replay longer where nothing is known to be wrong, since its processors may only be slow.
const slowPipelineFactor = 10

// noteSetback keeps why the replay could not go on, until it does.
func (r *replay) noteSetback(cause error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.setback = cause
}

// checkStall gives an error once the replay has stood still for too long. Unlike a job, it has a person waiting for it.
// Awaited says what keeps its components from being ready.
func (r *replay) checkStall(awaited []string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.setback != nil && !slices.Contains(awaited, r.setback.Error()) {
		awaited = append(awaited, r.setback.Error())
	}
	limit := r.timeout
	if len(awaited) == 0 {
		limit, awaited = slowPipelineFactor*limit, []string{"a processor or an output has not finished a batch"}
	}
	if time.Since(r.movedAt) < limit {
		return nil
	}
	return fmt.Errorf("no progress for %s: %s. The next replay goes on from here, and --timeout waits longer", limit, strings.Join(awaited, "; "))
}
