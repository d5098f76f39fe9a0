package cli

import (
	"encoding/json"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/plugin"
	"github.com/sluice/sluice/internal/telemetry/redact"
)

// readiness answers /ready. The stock answer looks at connections alone, and so is 200 while the gate is shut.
type readiness struct {
	runtime *plugin.Runtime
	stream  atomic.Pointer[service.RunningStreamSummary]
	// Of many streams, one may end while the rest go on. Its connections are closed, with no error.
	manyStreams bool
}

// readyReport is the stock answer with what the process waits for.
type readyReport struct {
	WaitingFor []string           `json:"waiting_for,omitempty"`
	Statuses   []connectionReport `json:"statuses"`
}

type connectionReport struct {
	Label     string `json:"label"`
	Path      string `json:"path"`
	Connected bool   `json:"connected"`
	Error     string `json:"error,omitempty"`
}

func (r *readiness) mount(res *service.Resources) error {
	return plugin.RegisterEndpoint(res, plugin.ReadyRoute, "Returns 200 OK if records can flow, otherwise 503 with the reason.", r.serve)
}

func (r *readiness) serve(w http.ResponseWriter, _ *http.Request) {
	report := r.report()
	w.Header().Set("Content-Type", "application/json")
	if len(report.WaitingFor) > 0 {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	_ = json.NewEncoder(w).Encode(report) // fails only if the prober has left
}

func (r *readiness) report() readyReport {
	report := readyReport{WaitingFor: r.runtime.Awaited()}
	stream := r.stream.Load()
	if stream == nil {
		report.WaitingFor = append(report.WaitingFor, "the stream to start")
		return report
	}
	for _, status := range stream.ConnectionStatuses() {
		connection := connectionReport{Label: status.Label(), Path: strings.Join(status.Path(), "."), Connected: status.Active()}
		if err := status.Err(); err != nil {
			connection.Error = redact.Text(err.Error())
		}
		if !connection.Connected && (!r.manyStreams || connection.Error != "") {
			report.WaitingFor = append(report.WaitingFor, connection.Path+" to connect")
		}
		report.Statuses = append(report.Statuses, connection)
	}
	return report
}
