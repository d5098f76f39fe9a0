// Package gate loads the rules and their tables, and holds records back until rules for them are in force.
package gate

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/internal/host"
	"github.com/sluice/sluice/internal/rules"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/internal/telemetry"
)

// closeTimeout keeps a source that will not stop from holding up the process.
const closeTimeout = time.Second

// State is the rules and tables in force at one moment. It never changes.
type State struct {
	Rules  *rules.Ruleset
	Tables rules.Tables
	Open   bool // the rules and every table have loaded

	replaced chan struct{} // closed once there is a newer state
}

// Gate keeps the State current.
type Gate struct {
	config  Config
	log     telemetry.Logger
	meter   *telemetry.Meter
	loaders []*snapshot.Loader // of the rules, then of each table by name

	state    atomic.Pointer[State]
	swapping sync.Mutex
	release  func() // ends the hold on the host's readiness

	unnamed unnamedTopics
	waiters sync.RWMutex // each batch that waits holds a read lock
	held    atomic.Int64

	stop    context.CancelFunc
	stopped <-chan struct{}
	running sync.WaitGroup
}

// Start begins to load. It fails if something inline is refused or a source cannot be built.
func Start(config Config, log telemetry.Logger, meter *telemetry.Meter) (*Gate, error) {
	ctx, stop := context.WithCancel(context.Background())
	g := &Gate{config: config, log: log, meter: meter, stop: stop, stopped: ctx.Done(), release: func() {}}
	g.state.Store(&State{Tables: rules.Tables{}, replaced: make(chan struct{})})

	env := config.Env()
	err := g.addLoader("rules", config.Rules, func(data []byte) (string, int, error) { return g.installRules(data, env) })
	for _, name := range env.Tables {
		if err == nil {
			err = g.addLoader("table "+name, config.Tables[name].Feed, func(data []byte) (string, int, error) { return g.installTable(data, name) })
		}
	}
	if err != nil {
		g.Close()
		return nil, err
	}

	if !g.State().Open {
		g.release = host.Hold(func() string { return "the gate waits for " + g.Awaited() })
	}
	for _, loader := range g.loaders {
		if loader.Source != nil {
			g.running.Go(func() { loader.Run(ctx, g.wake) })
		}
	}
	g.report()
	g.running.Go(func() { g.watch(ctx) })
	return g, nil
}

func (g *Gate) addLoader(name string, feed Feed, install func([]byte) (string, int, error)) (err error) {
	loader := &snapshot.Loader{Name: name, Cache: feed.Cache, Install: install, Log: g.log, Meter: g.meter}
	if feed.Open == nil {
		err = loader.Fix(feed.Inline)
	} else {
		loader.Source, err = feed.Open()
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	g.loaders = append(g.loaders, loader)
	return nil
}

func (g *Gate) installRules(data []byte, env rules.Env) (version string, rows int, err error) {
	set, err := rules.Compile(data, env)
	if err != nil {
		return "", 0, err
	}
	if old := g.State().Rules; old == nil || old.Version() != set.Version() {
		g.swap(func(s *State) { s.Rules = set })
		g.unnamed.forgetNamed(set)
	}
	return set.Version(), len(set.Rules()), nil
}

func (g *Gate) installTable(data []byte, name string) (version string, rows int, err error) {
	table, err := rules.LoadTable(data, g.config.Tables[name].Key)
	if err != nil {
		return "", 0, err
	}
	g.swap(func(s *State) { s.Tables[name] = table })
	return "", table.Len(), nil
}

func (g *Gate) swap(change func(*State)) {
	g.swapping.Lock()
	defer g.swapping.Unlock()
	old := g.State()
	next := &State{Rules: old.Rules, Tables: maps.Clone(old.Tables), replaced: make(chan struct{})}
	change(next)
	next.Open = next.Rules != nil && len(next.Tables) == len(g.config.Tables)
	if next.Open && !old.Open {
		g.release()
		g.meter.Observe(shutGauge, 0)
		g.log.Infof("The gate is open")
	}
	g.state.Store(next)
	close(old.replaced)
	if g.config.Swapped != nil {
		g.config.Swapped()
	}
}

// wake has the waiting batches look again: none should wait for a source that has ended.
func (g *Gate) wake() { g.swap(func(*State) {}) }

// State gives what is in force. It takes no lock.
func (g *Gate) State() *State { return g.state.Load() }

// Close stops loading; the State stays. It first lets the batches that wait have their answer, since Benthos closes
// a processor as soon as one of its threads ends.
func (g *Gate) Close() {
	g.waiters.Lock()
	g.stop()
	g.waiters.Unlock()
	g.release()

	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	var closing sync.WaitGroup
	for _, loader := range g.loaders {
		if loader.Source != nil {
			closing.Go(func() { _ = loader.Source.Close(ctx) }) // nothing is lost with a source that stops late
		}
	}
	go func() {
		closing.Wait()
		g.running.Wait()
		cancel()
	}()
	<-ctx.Done()
}
