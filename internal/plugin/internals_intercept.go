package plugin

// Benthos has no hook between a stream and its stock components, so this file puts one into their constructors. Its
// types cannot be named from here, and are inferred from values: a release that changes them fails to compile.
// The tests in guard_test.go hold the rest to Benthos.

import (
	"context"
	"errors"
	"reflect"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// globalRegistry holds the constructors that Benthos's global environment builds components with.
var globalRegistry = zeroArgument(service.MockResourcesOptFn(nil)).Environment()

func zeroArgument[T any](func(T)) (zero T) { return zero }

func asTypeOf[T any](_ T, value any) T { return value.(T) }

// fieldOf follows field names, exported or not, from a pointer to a struct. What it gives can be read and set.
func fieldOf(pointer any, names ...string) reflect.Value {
	value := reflect.ValueOf(pointer)
	for _, name := range names {
		for value.Kind() == reflect.Pointer || value.Kind() == reflect.Interface {
			value = value.Elem()
		}
		value = value.FieldByName(name)
		value = reflect.NewAt(value.Type(), value.Addr().UnsafePointer()).Elem()
	}
	return value
}

type registration struct {
	registry   any // nil for the global one before any stream is built, since other registries are copies of that
	kind, name string
}

var intercepted = struct {
	sync.Mutex
	done map[registration]bool
}{done: map[registration]bool{}}

// intercept hooks the constructors that are not hooked yet: those that res builds with or, if it is nil, the global ones.
func intercept(res *service.Resources) {
	intercepted.Lock()
	defer intercepted.Unlock()
	registry, key := globalRegistry, any(nil)
	if res != nil {
		key = fieldOf(res, "mgr").MethodByName("Environment").Call(nil)[0].Interface()
		registry = asTypeOf(globalRegistry, key)
	}
	before := len(intercepted.done)
	isNew := func(kind, name string) bool {
		if intercepted.done[registration{nil, kind, name}] || intercepted.done[registration{key, kind, name}] {
			return false
		}
		intercepted.done[registration{key, kind, name}] = true
		return true
	}
	stock, hooked := registry.Clone(), registry.Clone()
	for _, spec := range stock.OutputDocs() {
		if isNew("output", spec.Name) {
			_ = hooked.OutputAdd(withSieve(spec.Name, stock.OutputInit), spec) // It has taken the name before.
		}
	}
	for _, spec := range stock.ProcessorDocs() {
		if forgetsErrors(spec.Name) && isNew("processor", spec.Name) {
			_ = hooked.ProcessorAdd(keepingErrors(stock.ProcessorInit), spec)
		}
		if spec.Name == "resource" && isNew("processor", spec.Name) { // What it stands for is built only after the outputs.
			_ = hooked.ProcessorAdd(afterCalling(guardLateOutputs, stock.ProcessorInit), spec)
		}
	}
	if len(intercepted.done) > before { // Other components may be reading the maps, so each is replaced and not changed.
		fieldOf(registry, "outputs", "specs").Set(fieldOf(hooked, "outputs", "specs"))
		fieldOf(registry, "processors", "specs").Set(fieldOf(hooked, "processors", "specs"))
	}
}

// runningOutput is an output as Benthos drives it.
type runningOutput[Transaction, Status any] interface {
	Consume(<-chan Transaction) error
	ConnectionStatus() Status
	TriggerCloseNow()
	WaitForClose(context.Context) error
}

// prebuilt has Benthos's public API take an output that is already built.
type prebuilt[Output any] struct {
	service.BatchOutput
	output Output
}

func (p prebuilt[Output]) Unwrap() Output { return p.output }

// withSieve gives a constructor that puts a sieve between an output and its own processors. Those may fail a record or
// catch its error, so the output is built without them, and an empty component of the same name then adds them.
func withSieve[Config, Manager, Pipeline any, Output runningOutput[Transaction, Status], Transaction, Status any](
	name string, build func(Config, Manager, ...Pipeline) (Output, error),
) func(Config, Manager, ...Pipeline) (Output, error) {
	return func(conf Config, manager Manager, pipelines ...Pipeline) (Output, error) {
		bare := conf
		fieldOf(&bare, "Processors").SetZero()
		fieldOf(&conf, "Plugin").SetZero()
		shell := service.NewEmptyEnvironment()
		// This fails only for an illegal name, and Benthos has taken this one before.
		_ = shell.RegisterBatchOutput(name, service.NewConfigSpec(), func(_ *service.ParsedConfig, res *service.Resources) (_ service.BatchOutput, _ service.BatchPolicy, _ int, err error) {
			sift, err := newSieve(name, fieldOf(&bare, "Plugin").Interface(), res)
			if err != nil {
				return nil, service.BatchPolicy{}, 0, err
			}
			output, err := build(bare, manager)
			if err == nil && sift != nil {
				sifted := &siftedOutput[Transaction, Status]{runningOutput: output, sift: sift}
				sifted.ctx, sifted.stop = context.WithCancel(context.Background())
				output = any(sifted).(Output)
			}
			return prebuilt[Output]{output: output}, service.BatchPolicy{}, 1, err
		})
		buildShell := asTypeOf(build, fieldOf(shell, "internal").MethodByName("OutputInit").Interface())
		return buildShell(conf, manager, pipelines...)
	}
}

type siftedOutput[Transaction, Status any] struct {
	runningOutput[Transaction, Status]
	sift sieve
	ctx  context.Context
	stop context.CancelFunc
}

func (o *siftedOutput[Transaction, Status]) Consume(incoming <-chan Transaction) error {
	outgoing := make(chan Transaction)
	if err := o.runningOutput.Consume(outgoing); err != nil {
		return err
	}
	go func() {
		defer close(outgoing)
		for {
			select {
			case <-o.ctx.Done():
				return
			case transaction, open := <-incoming:
				if !open {
					return
				}
				if !o.narrow(&transaction) {
					continue
				}
				select {
				case outgoing <- transaction:
				case <-o.ctx.Done():
					return
				}
			}
		}
	}()
	return nil
}

func (o *siftedOutput[Transaction, Status]) TriggerCloseNow() {
	o.stop()
	o.runningOutput.TriggerCloseNow()
}

// narrow leaves in a transaction what passes the sieve. If that is nothing, it answers the transaction and gives false.
func (o *siftedOutput[Transaction, Status]) narrow(transaction *Transaction) bool {
	payload := fieldOf(transaction, "Payload")
	if !anyFlagged(payload) {
		return true
	}
	messages := make(service.MessageBatch, payload.Len())
	for i := range messages {
		messages[i] = new(service.Message)
		fieldOf(messages[i], "part").Set(payload.Index(i))
	}
	passed, nack := o.sift(messages)
	answer := any(new(*transaction)).(interface {
		Ack(context.Context, error) error
	}).Ack
	if len(passed) == 0 {
		_ = answer(o.ctx, nack) // It fails only at a stop.
		return false
	}
	payload.Set(reflect.MakeSlice(payload.Type(), len(passed), len(passed)))
	for i, msg := range passed {
		payload.Index(i).Set(fieldOf(msg, "part"))
	}
	if nack != nil {
		fieldOf(transaction, "responseFunc").Set(reflect.ValueOf(func(ctx context.Context, err error) error {
			if err != nil { // It may name single messages, and would leave out those that were held back.
				return answer(ctx, errors.New(err.Error()))
			}
			return answer(ctx, nack)
		}))
	}
	return true
}

func anyFlagged(payload reflect.Value) bool {
	for i := range payload.Len() {
		if payload.Index(i).Interface().(part).ErrorGet() != nil {
			return true
		}
	}
	return false
}

// part is a message as Benthos's own components see it.
type part interface {
	ErrorGet() error
	ErrorSet(error)
	GetContext() context.Context
}

// runningProcessor is a processor as Benthos drives it.
type runningProcessor[Batch any] interface {
	ProcessBatch(context.Context, Batch) ([]Batch, error)
	Close(context.Context) error
}

// keepingErrors gives a constructor whose processor is an errorKeeper.
func keepingErrors[Config, Manager any, Processor runningProcessor[Batch], Batch ~[]Part, Part part](
	build func(Config, Manager) (Processor, error),
) func(Config, Manager) (Processor, error) {
	return func(conf Config, manager Manager) (Processor, error) {
		processor, err := build(conf, manager)
		if err != nil {
			return processor, err
		}
		host, err := NewHost(resourcesOf(manager))
		return any(errorKeeper[Batch, Part]{processor, host}).(Processor), err
	}
}

// afterCalling gives a constructor that first calls a function.
func afterCalling[Config, Manager, Component any](first func(*service.Resources), build func(Config, Manager) (Component, error)) func(Config, Manager) (Component, error) {
	return func(conf Config, manager Manager) (Component, error) {
		first(resourcesOf(manager))
		return build(conf, manager)
	}
}

func resourcesOf(manager any) *service.Resources {
	res := new(service.Resources)
	fieldOf(res, "mgr").Set(reflect.ValueOf(manager))
	return res
}
