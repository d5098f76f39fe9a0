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
	rules    *rulesLoader
	tables   []*tableLoader // by name

	state    atomic.Pointer[State]
	swapping sync.Mutex // also guards terms
	terms    map[*term]bool
	shutAt   atomic.Pointer[time.Time]

	loading     sync.Mutex
	users       int // that need the loaders to run: each batch that waits, and the processor itself until it is closed
	stopLoading func()
	closeOnce   sync.Once
	closed      chan struct{}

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
	p := &Processor{config: config, register: register, log: log, meter: meter, terms: map[*term]bool{}, closed: make(chan struct{})}
	p.state.Store(&State{Tables: rules.Tables{}, replaced: make(chan struct{})})
	p.shutAt.Store(new(time.Now()))
	p.rules = &rulesLoader{
		document: document{Document: config.Rules, name: "rules", swap: p.swap, log: log, meter: meter},
		env:      config.Env(), observer: config.Observer, work: make(chan func(context.Context)),
		tables: tableWaits{loaders: map[string]*tableLoader{}, asked: map[string]time.Time{}},
	}
	if config.Rules.Open == nil {
		if err := p.rules.installInline(); err != nil {
			return nil, fmt.Errorf("rules: %w", err)
		}
	}
	for _, name := range p.rules.env.Tables {
		l := &tableLoader{table: name, document: document{Document: config.Tables[name], name: "table " + name, swap: p.swap, log: log, meter: meter}}
		p.tables, p.rules.tables.loaders[name] = append(p.tables, l), l
		l.sizeAtStart.known = make(chan struct{})
		if config.Rules.Open == nil { // Inline rules have no history.
			l.sizeAtStart.set(0)
		}
		if l.Open != nil {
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
func (p *Processor) Close() {
	p.closeOnce.Do(func() {
		close(p.closed)
		p.removeUser()
	})
}

// documents lists the rules, and then each table by name.
func (p *Processor) documents() []*document {
	all := []*document{&p.rules.document}
	for _, l := range p.tables {
		all = append(all, &l.document)
	}
	return all
}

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
	opened, sourceOf := time.Now(), map[*document]Source{}
	for _, d := range p.documents() {
		if d.currentStatus().Final {
			continue
		}
		source, err := d.open()
		if err != nil {
			stop()
			return nil, fmt.Errorf("%s: %w", d.name, err)
		}
		sources, sourceOf[d] = append(sources, source), source
	}
	for _, l := range p.tables {
		if source := sourceOf[&l.document]; source != nil {
			tasks.Go(func() { l.run(ctx, source) })
		}
	}
	if p.config.Rules.Open != nil {
		tasks.Go(func() { p.rules.run(ctx, sourceOf[&p.rules.document], opened, p.config.OpenJournal) })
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
	next := &State{Rules: old.Rules, Tables: maps.Clone(old.Tables), Held: old.Held, sequence: old.sequence, replaced: make(chan struct{})}
	change(next)
	if next.Rules != old.Rules {
		next.sequence++
	}
	next.Open = next.Rules != nil && len(next.Tables) == len(p.config.Tables)
	if next.Open && !old.Open {
		p.log.Infof("The gate is open")
	}
	p.meter.SetFlag(shutGauge, !next.Open)
	p.endTerms(old, next)
	p.state.Store(next)
	close(old.replaced)
	if next.Rules != old.Rules && next.Rules != nil {
		p.unnamed.forgetNamed(next.Rules)
	}
	p.dropIdle()
}
