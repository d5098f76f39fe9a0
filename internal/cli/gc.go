package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// ballast makes the collector let the heap grow by 56 MiB plus half of its live data. By default it collects when
// the heap has doubled, and ours holds little and allocates fast. A memory limit alone would do the same for a small heap,
// but make a large table thrash. The ballast is never touched, so it takes no memory. It comes in pieces because
// the runtime clears the whole of an allocation that overlaps a page that was used before.
var ballast [112]*[1 << 20]byte

const (
	usualGCPercent = 50
	// plainGrowth is the most that the heap grows between collections for data without pointers, such as a table or a
	// large record. That costs a collection nothing, so there is no reason to collect less often for it.
	plainGrowth = 64 << 20
)

// tuneGC leaves the collector alone for whoever tunes it through the environment.
func tuneGC() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		for i := range ballast {
			ballast[i] = new([1 << 20]byte)
		}
		debug.SetGCPercent(usualGCPercent)
		limitGrowth(usualGCPercent)
		if bytes := memoryCap(os.DirFS("/")); bytes > 0 { // Near the cap, to collect all the time is better than to be killed.
			debug.SetMemoryLimit(bytes - bytes/10 + int64(len(ballast))<<20)
		}
	}
}

// limitGrowth sets how far the heap may grow, and does so again after each collection.
func limitGrowth(inForce int) {
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(heap)
	live, withPointers := heap[0].Value.Uint64(), heap[1].Value.Uint64()
	percent := int(min(max(100*(plainGrowth+withPointers/2)/(live+1), 1), usualGCPercent))
	if percent < inForce-inForce/10 || percent > inForce+inForce/10 { // Each change stops the world, so a small one is not made.
		debug.SetGCPercent(percent)
		inForce = percent
	}
	runtime.AddCleanup(new(*byte), limitGrowth, inForce)
}
