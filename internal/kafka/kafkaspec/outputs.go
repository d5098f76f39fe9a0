package kafkaspec

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/txn"
)

// Output is a running kafka_txn output, as an input that commits a cursor with it sees it.
type Output struct {
	*txn.Output
	Connection kafka.Connection
	Label      string
}

type outputsKey struct{}

type outputs struct {
	mu      sync.Mutex
	running []*Output
	added   chan struct{} // closed and replaced for each
}

func outputsOf(res *service.Resources) *outputs {
	all, _ := res.GetOrSetGeneric(outputsKey{}, &outputs{added: make(chan struct{})})
	return all.(*outputs)
}

// Publish lets FindOutput find an output until withdraw is called.
func Publish(res *service.Resources, output *Output) (withdraw func()) {
	all := outputsOf(res)
	all.mu.Lock()
	defer all.mu.Unlock()
	all.running = append(all.running, output)
	close(all.added)
	all.added = make(chan struct{})
	return func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		all.running = slices.DeleteFunc(all.running, func(o *Output) bool { return o == output })
	}
}

// FindOutput gives the kafka_txn output with that label or, for an empty one, any. It waits a moment, as Benthos
// builds outputs last.
func FindOutput(ctx context.Context, res *service.Resources, label string) (*Output, error) {
	all, timeout := outputsOf(res), time.After(5*time.Second)
	for {
		all.mu.Lock()
		found := slices.DeleteFunc(slices.Clone(all.running), func(o *Output) bool { return label != "" && o.Label != label })
		added := all.added
		all.mu.Unlock()
		if len(found) > 1 && label != "" { // a component cannot tell which stream it is in
			return nil, fmt.Errorf("%d streams have a kafka_txn output labelled %s: give each its own label", len(found), label)
		}
		if len(found) > 0 {
			return found[0], nil
		}
		select {
		case <-added:
		case <-timeout:
			return nil, fmt.Errorf("no kafka_txn output has the label %s", label)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
