// Package host holds the little that components must tell the process around them and that Benthos has no
// channel for. The distribution listens; in any other host nobody does, and no promise depends on it.
package host

import (
	"maps"
	"slices"
	"sync"
)

var (
	mu       sync.Mutex
	holds    = map[*func() string]struct{}{}
	failures = make(chan error, 1)
)

// Hold marks the process as not ready until release is called. It asks reason what is being waited for.
func Hold(reason func() string) (release func()) {
	mu.Lock()
	defer mu.Unlock()
	holds[&reason] = struct{}{}
	return func() {
		mu.Lock()
		defer mu.Unlock()
		delete(holds, &reason)
	}
}

// Holds says what the process waits for, and nothing once it is ready.
func Holds() []string {
	mu.Lock()
	asks := slices.Collect(maps.Keys(holds))
	mu.Unlock()
	reasons := make([]string, len(asks))
	for i, ask := range asks {
		reasons[i] = (*ask)()
	}
	slices.Sort(reasons)
	return reasons
}

// Fail asks the process to stop with a non-zero exit code. The caller logs the cause and ends its own work.
func Fail(cause error) {
	select {
	case failures <- cause:
	default: // the first cause is the one to tell
	}
}

// Failures delivers the cause given to Fail.
func Failures() <-chan error { return failures }
