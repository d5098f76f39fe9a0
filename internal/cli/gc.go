package cli

import (
	"os"
	"runtime/debug"
)

// ballast makes the collector let the heap grow by 56 MiB plus half of its live data. By default it collects when
// the heap has doubled, and ours holds little and allocates fast. A memory limit would do the same for a small heap,
// but make a large table thrash. The ballast is never touched, so it takes no memory.
var ballast []byte

// tuneGC leaves the collector alone for whoever tunes it through the environment.
func tuneGC() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" && ballast == nil {
		ballast = make([]byte, 112<<20)
		debug.SetGCPercent(50)
	}
}
