package poll

import (
	"context"
	"sync/atomic"
	"time"
)

// looks is the number of checks for progress in one timeout. Resetting a timer at each row would be 10% slower.
const looks = 32

// watchdog notices a poll that makes no progress.
type watchdog struct {
	moved  atomic.Bool // The poll has made progress since the last check.
	paused atomic.Bool
}

// stalls waits until there has been no progress for timeout, and gives false if ctx ends first.
func (w *watchdog) stalls(ctx context.Context, timeout time.Duration) bool {
	for still := 0; still < looks; {
		if Sleep(ctx, timeout/looks) != nil {
			return false
		}
		still++
		if w.moved.Swap(false) || w.paused.Load() {
			still = 0
		}
	}
	return true
}
