package gate

import (
	"context"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/internal/telemetry"
)

var (
	shutGauge = telemetry.Declare(telemetry.KindGauge, "sluice_gate_shut",
		"1 until the rules and every table have loaded.")
	heldGauge = telemetry.Declare(telemetry.KindGauge, "sluice_gate_held_batches",
		"Batches that wait at the gate, or for a rule that names their topic.")
)

const (
	reportEvery = time.Second
	remindEvery = 10 * time.Second
)

// Snapshot is the status of the rules or of one table.
type Snapshot struct {
	Name string // "rules" or "table users"
	snapshot.Status
}

// Snapshots gives the status of the rules, then of each table.
func (g *Gate) Snapshots() []Snapshot {
	snapshots := make([]Snapshot, len(g.loaders))
	for i, loader := range g.loaders {
		snapshots[i] = Snapshot{loader.Name, loader.Status()}
	}
	return snapshots
}

// Held counts the batches that wait.
func (g *Gate) Held() int { return int(g.held.Load()) }

// Awaited says what has yet to load, and is empty once the gate is open.
func (g *Gate) Awaited() string {
	if g.State().Open {
		return ""
	}
	var awaited []string
	for _, s := range g.Snapshots() {
		switch {
		case s.Version != "":
		case s.Refusal != nil:
			awaited = append(awaited, s.Name+" (the last snapshot was refused)")
		case s.Final:
			awaited = append(awaited, s.Name+" (the source ended without a snapshot)")
		default:
			awaited = append(awaited, s.Name)
		}
	}
	return strings.Join(awaited, ", ")
}

// watch keeps the gauges current, and reminds the log of a shut gate.
func (g *Gate) watch(ctx context.Context) {
	if awaited := g.Awaited(); awaited != "" {
		g.log.Infof("The gate is shut: records wait for %s", awaited)
	}
	started, report, remind := time.Now(), time.Tick(reportEvery), time.Tick(remindEvery)
	for {
		select {
		case <-ctx.Done():
			return
		case <-report:
			g.report()
		case <-remind:
			if awaited := g.Awaited(); awaited != "" {
				g.log.Warnf("The gate is still shut after %s: records wait for %s", time.Since(started).Round(time.Second), awaited)
			}
		}
	}
}

func (g *Gate) report() {
	var shut int64
	if !g.State().Open {
		shut = 1
	}
	g.meter.Observe(shutGauge, shut)
	g.meter.Observe(heldGauge, g.held.Load())
	for _, loader := range g.loaders {
		loader.Report()
	}
}
