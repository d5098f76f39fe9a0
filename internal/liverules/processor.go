package liverules

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/internal/rules"
	"github.com/sluice/sluice/internal/telemetry"
)

// closeTimeout keeps a source that will not stop from holding up the process.
const closeTimeout = time.Second

// Processor is one `rules` processor, without Benthos. Any number of goroutines may use it.
type Processor struct {
	config   Config
	log      telemetry.Logger
	meter    *telemetry.Meter
	register Register
	loaders  []*loader // of the rules, and then of each table by name

	state    atomic.Pointer[State]
	swapping sync.Mutex

	loading     sync.Mutex
	users       int // that need the loaders to run: each batch that waits, and the processor itself until it is closed
	stopLoading func()
	closeOnce   sync.Once

	unnamed  unnamedTopics
	held     atomic.Int64
	throttle telemetry.Throttle
	totals   totals

	idleMu sync.Mutex
	idle   []*Batch // not a sync.Pool, which would drop their runners at every collection
}

// Register is called whenever a processor begins to load, and what it gives is called when loading stops.
type Register func(*Processor) (unregister func(), err error)

// Start begins to load. It fails if something inline is refused, or if a source cannot be built.
func Start(config Config, register Register, log telemetry.Logger, meter *telemetry.Meter) (*Processor, error) {
	p := &Processor{config: config, register: register, log: log, meter: meter}
	p.state.Store(&State{Tables: rules.Tables{}, replaced: make(chan struct{})})
	for _, document := range config.documents() {
		l := &loader{namedDocument: document, swap: p.swap, log: log, meter: meter}
		p.loaders = append(p.loaders, l)
		if document.Open != nil {
			continue
		}
		if err := l.installInline(); err != nil {
			return nil, fmt.Errorf("%s: %w", l.name, err)
		}
	}
	if err := p.addUser(); err != nil {
		return nil, err
	}
	return p, nil
}

// Close stops loading once no batch waits. It may be called many times, and batches may still come after it: Benthos
// closes a processor as soon as one of its threads ends. One that has to wait then makes the processor load again.
func (p *Processor) Close() { p.closeOnce.Do(p.removeUser) }

func (p *Processor) addUser() (err error) {
	p.loading.Lock()
	defer p.loading.Unlock()
	if p.users == 0 {
		p.stopLoading, err = p.startLoading()
	}
	if err == nil {
		p.users++
	}
	return err
}

func (p *Processor) removeUser() {
	p.loading.Lock()
	defer p.loading.Unlock()
	p.users--
	if p.users == 0 {
		p.stopLoading()
	}
}

func (p *Processor) startLoading() (stop func(), err error) {
	unregister, err := p.register(p)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	var tasks sync.WaitGroup
	var sources []Source
	stop = func() {
		unregister()
		cancel()
		closing, closed := context.WithTimeout(context.Background(), closeTimeout)
		for _, source := range sources {
			tasks.Go(func() { _ = source.Close(closing) }) // Nothing is lost with a source that stops late.
		}
		go func() {
			tasks.Wait()
			closed()
		}()
		<-closing.Done()
	}
	for _, l := range p.loaders {
		if l.currentStatus().Final {
			continue
		}
		source, err := l.Open()
		if err != nil {
			stop()
			return nil, fmt.Errorf("%s: %w", l.name, err)
		}
		sources = append(sources, source)
		tasks.Go(func() { l.run(ctx, source) })
	}
	p.report()
	tasks.Go(func() { p.watch(ctx) })
	return stop, nil
}

// swap puts a changed copy of the state in force, and has the waiting batches look at it.
func (p *Processor) swap(change func(*State)) {
	p.swapping.Lock()
	defer p.swapping.Unlock()
	old := p.state.Load()
	next := &State{Rules: old.Rules, Tables: maps.Clone(old.Tables), replaced: make(chan struct{})}
	change(next)
	next.Open = next.Rules != nil && len(next.Tables) == len(p.config.Tables)
	if next.Open && !old.Open {
		p.meter.SetFlag(shutGauge, false)
		p.log.Infof("The gate is open")
	}
	p.state.Store(next)
	close(old.replaced)
	if next.Rules != old.Rules {
		p.unnamed.forgetNamed(next.Rules)
	}
	p.dropIdle()
}
