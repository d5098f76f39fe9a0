package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Go collects when the heap has doubled. Ours holds little and allocates fast, so it would collect hundreds of times
// a second. Sluice lets it grow by gcHeadroom, or by half if that is more. Unlike a memory limit, that cannot make a
// large table thrash.
const gcHeadroom = 64 << 20

// tuneGC leaves the collector alone for whoever tunes it through the environment.
func tuneGC() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		paceGC(0)
	}
}

// paceGC sets the pace for the live heap, and has itself called again after the next collection.
func paceGC(current int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	percent := gcPercent(live[0].Value.Uint64())
	if percent != current { // to set it stops the world
		debug.SetGCPercent(percent)
	}
	runtime.AddCleanup(new(*byte), paceGC, percent)
}

func gcPercent(live uint64) int {
	const floor = 4 << 20 // the runtime scales this by the percentage too, as its smallest goal
	return max(50, int(10*gcHeadroom/max(live, floor))*10)
}
