package liverules

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/rules"
	"github.com/sluice/sluice/internal/telemetry"
)

var (
	shutGauge = telemetry.Declare(telemetry.KindGauge, "sluice_gate_shut",
		"1 until the rules and every table have loaded, and while there is no rule.")
	heldGauge = telemetry.Declare(telemetry.KindGauge, "sluice_gate_held_batches",
		"Batches that wait at the gate, or for a rule that names their topic.")
)

const (
	reportEvery = time.Second
	remindEvery = 10 * time.Second
)

// statuses gives that of the rules, and then that of each table.
func (p *Processor) statuses() (all []Status) {
	for _, d := range p.documents() {
		all = append(all, d.currentStatus())
	}
	return all
}

// Awaited says what has yet to load, and is empty once the gate is open.
func (p *Processor) Awaited() string {
	if p.state.Load().Open {
		return ""
	}
	var awaited []string
	for _, s := range p.statuses() {
		switch {
		case s.Version != "":
		case s.Held > 0 && s.Name != p.rules.name:
			awaited = append(awaited, s.Name+" (it has shrunk, and is held)")
		case errors.Is(s.Refusal, rules.ErrEmpty):
			awaited = append(awaited, s.Name+" (the source holds none)")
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
func (p *Processor) watch(ctx context.Context) {
	if awaited := p.Awaited(); awaited != "" {
		p.log.Infof("The gate is shut: records wait for %s", awaited)
	}
	started, report, remind := time.Now(), time.Tick(reportEvery), time.Tick(remindEvery)
	for {
		select {
		case <-ctx.Done():
			return
		case <-report:
			p.report()
		case <-remind:
			if awaited := p.Awaited(); awaited != "" {
				p.log.Warnf("The gate is still shut after %s: records wait for %s", time.Since(started).Round(time.Second), awaited)
			}
		}
	}
}

func (p *Processor) report() {
	p.meter.SetFlag(shutGauge, !p.state.Load().Open)
	p.meter.Observe(heldGauge, p.held.Load())
	for _, d := range p.documents() {
		d.report()
	}
}
