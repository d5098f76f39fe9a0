package cli

import (
	"os"
	"runtime/debug"
)

// ballast makes the collector let the heap grow by 56 MiB plus half of its live data. By default it collects when
// the heap has doubled, and ours holds little and allocates fast. A memory limit would do the same for a small heap,
// but make a large table thrash. The ballast is never touched, so it takes no memory. It comes in pieces because
// the runtime clears the whole of an allocation that overlaps a page that was used before.
var ballast [112]*[1 << 20]byte

// tuneGC leaves the collector alone for whoever tunes it through the environment.
func tuneGC() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		for i := range ballast {
			ballast[i] = new([1 << 20]byte)
		}
		debug.SetGCPercent(50)
	}
}
