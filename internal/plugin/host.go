package plugin

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/poll"
	"github.com/sluice/sluice/internal/telemetry"
)

// Host is one component's view of the Benthos that runs it.
type Host struct {
	place
	res     *service.Resources
	runtime *Runtime
	stream  Stream
	failure atomic.Pointer[error]
}

// NewHost is for a component's constructor to call.
func NewHost(res *service.Resources) (*Host, error) {
	at, err := placeOf(res)
	runtime := RuntimeOf(res)
	return &Host{place: at, res: res, runtime: runtime, stream: runtime.streamOf(at)}, err
}

// NewMeter gives a component its meter, which reports through Benthos's metrics exporter.
func NewMeter(res *service.Resources) *telemetry.Meter {
	return telemetry.NewMeter(func(m *telemetry.Metric) telemetry.Report {
		switch m.Kind {
		case telemetry.KindGauge:
			return res.Metrics().NewGauge(m.Name, m.Labels...).Set
		case telemetry.KindTimer:
			return res.Metrics().NewTimer(m.Name, m.Labels...).Timing
		default:
			return res.Metrics().NewCounter(m.Name, m.Labels...).Incr
		}
	})
}

func (h *Host) packs() bool { return h.stream.Packed && !h.inProcessor() }

// bindOutput gives the function that finds the output with which an input commits: the one with that label, or else the
// stream's first. Where the config names no such output, the function gives nil, and the sink takes the first that stages.
func (h *Host) bindOutput(label string) func(context.Context) (*kafka.Output, error) {
	stream := h.stream
	switch {
	case label != "" && !stream.HasOutput && h.res.HasOutput(label):
		stream.Resources = []string{label}
	case label == "" && stream.HasOutput && !h.inProcessor():
		label = stream.Output
	case label == "":
		return func(context.Context) (*kafka.Output, error) { return nil, nil }
	}
	for _, resource := range stream.Resources {
		buildOutput(h.res, resource)
	}
	isWanted := func(c *component) bool {
		return c.output != nil && c.label == label && (c.stream == stream.ID || label != "" && stream.holds(c.place))
	}
	return func(ctx context.Context) (*kafka.Output, error) {
		for timeout := time.After(5 * time.Second); ; { // Benthos builds a stream's output after its input has started.
			found, added := h.runtime.find(isWanted)
			if len(found) > 0 {
				return found[0].output, nil
			}
			select {
			case <-added:
			case <-timeout:
				return nil, fmt.Errorf("the stream has no kafka_txn output with the label %q", label)
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		}
	}
}

// fail is for an input that cannot go on. It must then report that it is not connected, and must not end: in a program
// that does not watch the runtime, it would look as if it had read everything.
func (h *Host) fail(cause error) {
	h.failure.Store(&cause)
	h.runtime.fail(h.place, cause)
}

// failed gives the error with which Connect answers after fail, and nil before.
func (h *Host) failed() error {
	if cause := h.failure.Load(); cause != nil {
		return service.NewErrBackOff(*cause, 30*time.Second)
	}
	return nil
}

// list has the runtime know an input until remove is called. One that has failed is never ready.
// The poller is nil for one that has a coordinator.
func (h *Host) list(poller *poll.Poller, awaited func() string) (remove func()) {
	return h.runtime.add(&component{place: h.place, poller: poller, coordinated: poller == nil && !h.inProcessor(), awaited: func() string {
		if err := h.failed(); err != nil {
			return err.Error()
		}
		return awaited()
	}})
}
