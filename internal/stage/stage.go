// Package stage is the rules processor without Benthos: it passes batches of records through the gate and the rules,
// and keeps count. A process's stages are listed here for the console.
package stage

import (
	"context"
	"iter"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sluice/sluice/internal/gate"
	"github.com/sluice/sluice/internal/telemetry"
)

// Stage is one rules processor. Any number of goroutines may use it.
type Stage struct {
	label   string
	config  gate.Config
	gate    *gate.Gate
	log     telemetry.Logger
	meter   *telemetry.Meter
	logged  telemetry.Quiet
	history history
	closed  atomic.Bool

	mu   sync.Mutex
	idle []*Batch // not a sync.Pool, which would drop their runners at every collection
}

var registry struct {
	sync.Mutex
	stages []*Stage
}

// All lists the stages that run in this process, in the order in which they started.
func All() []*Stage {
	registry.Lock()
	defer registry.Unlock()
	return slices.Clone(registry.stages)
}

// Start begins to load the rules and tables.
func Start(label string, config gate.Config, log telemetry.Logger, meter *telemetry.Meter) (_ *Stage, err error) {
	s := &Stage{label: label, config: config, log: log, meter: meter}
	config.Swapped = s.dropIdle
	if s.gate, err = gate.Start(config, log, meter); err != nil {
		return nil, err
	}
	registry.Lock()
	defer registry.Unlock()
	registry.stages = append(registry.stages, s)
	return s, nil
}

// Wait holds back a batch that is not Ready, as gate.Gate.Wait does.
func (s *Stage) Wait(ctx context.Context, topics iter.Seq[string]) { s.gate.Wait(ctx, topics) }

// Close stops loading. It may be called again, and batches may still pass under the last rules.
func (s *Stage) Close() {
	if s.closed.Swap(true) {
		return
	}
	s.gate.Close()
	registry.Lock()
	defer registry.Unlock()
	registry.stages = slices.DeleteFunc(registry.stages, func(other *Stage) bool { return other == s })
}
