package plugin

// A record that `rules` fails goes on as it came, flagged with an error, and a stock output would write it like a result.
// So in a stream with `rules`, a guard before each stock output holds back every flagged message that the config has
// not routed there for its error.

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/telemetry"
	"github.com/sluice/sluice/internal/txn"
)

// guardsComplete says that any output which is registered from now on is a template, made of guarded ones.
var guardsComplete atomic.Bool

// GuardOutputs is for a program to call once it has registered all its outputs. In one that does not, each rules
// processor looks for outputs that were registered after Sluice's components.
func GuardOutputs() {
	intercept(nil)
	guardsComplete.Store(true)
}

func guardLateOutputs(res *service.Resources) {
	if !guardsComplete.Load() {
		intercept(res)
	}
}

// A sieve sees each batch with a flagged message on its way into an output. It gives the messages that go in, and the
// error with which the rest are refused.
type sieve func(service.MessageBatch) (passed service.MessageBatch, nack error)

// newSieve gives the sieve of an output with that name and those fields, or nil if it needs none.
func newSieve(name string, fields any, res *service.Resources) (sieve, error) {
	h, err := NewHost(res)
	if err != nil {
		return nil, err
	}
	isRouted, findRoutes := routeInto(h.path), errorRoutesOf(name, fields)
	var holdBack sieve
	if needsGuard(name, h.path) {
		if batchesThroughRules(fields) {
			return nil, errRulesInBatching
		}
		holdBack = (&guard{Host: h}).holdBack
	}
	if isRouted == nil && findRoutes == nil && holdBack == nil {
		return nil, nil
	}
	return func(messages service.MessageBatch) (service.MessageBatch, error) {
		if !h.runtime.hasRules(h.place) {
			return messages, nil
		}
		for i, msg := range messages {
			if !isStray(msg.GetError(), msg.Context()) {
				continue
			}
			if isRouted != nil && isRouted(msg) {
				messages[i] = msg.WithContext(context.WithValue(msg.Context(), routedKey{}, true))
			} else if findRoutes != nil {
				messages[i] = findRoutes(msg)
			}
		}
		if holdBack == nil {
			return messages, nil
		}
		return holdBack(messages)
	}, nil
}

// needsGuard is false for an output that makes dead letters, or only passes messages on. A `drop` that is the whole
// output asks for nothing to be kept, whereas one among others would lose a failed record in silence.
func needsGuard(name string, path []string) bool {
	_, ours := outputs[name]
	spec, _ := SpecOf("output", name)
	return !ours && !holdsOutput(spec) && name != "resource" && name != "reject" && (name != "drop" || len(path) > 1)
}

func holdsOutput(field FieldSpec) bool {
	return field.Type == "output" || slices.ContainsFunc(field.Children, holdsOutput)
}

var errRulesInBatching = errors.New("in `batching.processors` of a stock output, a record that a rule fails on would be written as it came: " +
	"move `rules` to the output's `processors`")

// batchesThroughRules says whether an output runs `rules` after its guard. Benthos reports any fault in the fields.
func batchesThroughRules(fields any) bool {
	var config struct{ Batching struct{ Processors any } }
	_ = decodeFields(fields, &config)
	return holdsRules(config.Batching.Processors)
}

// holdsRules looks for `rules` in a list of processors, and in the lists within those.
func holdsRules(config any) bool {
	switch config := config.(type) {
	case []any:
		return slices.ContainsFunc(config, func(item any) bool {
			processor, _ := item.(map[string]any)
			return processor["rules"] != nil || holdsRules(item)
		})
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(config)), holdsRules)
	}
	return false
}

// routedKey marks the context of a message that the config has sent somewhere for its error.
type routedKey struct{}

// isStray says whether a message with that error and context has failed, and no route for failures has taken it.
func isStray(err error, ctx context.Context) bool { //nolint:revive // The context is data here.
	return err != nil && ctx.Value(routedKey{}) == nil
}

// The error of the message is left out, since it may quote the record.
var errStray = errors.New("a stock output takes no failed record in a stream with `rules`, since it would be written as it came. " +
	"Give failed records a place: a first `switch` case with `check: errored()`, a `catch` processor that replaces their content or, behind a `kafka_txn` input, a `kafka_txn` output with a `dead_letter_topic`")

type guard struct {
	*Host
	lines telemetry.Throttle
}

// holdBack nacks each stray message. If a coordinator has read it, it stages the failure instead: the coordinator then
// writes a dead letter or waits at that record, and does not repeat those before it.
func (g *guard) holdBack(messages service.MessageBatch) (passed service.MessageBatch, nack error) {
	refused := service.NewBatchError(messages, errStray)
	waiting := map[*txn.Batch]bool{}
	for i, msg := range messages {
		e := envelopeOf(msg)
		switch stray := isStray(msg.GetError(), msg.Context()); {
		case waiting[e.batch]: // It is read again each time that the failed record is, and would be written as often.
			e.stageFailure(msg, &txn.Rejection{Text: "it follows a failed record", Temporary: true})
		case !stray:
			passed = append(passed, msg)
		case e.batch != nil:
			e.stageFailure(msg, msg.GetError())
			waiting[e.batch] = e.letterOutput().CheckDeadLetters() != nil
		default:
			refused = refused.Failed(i, errStray)
			if rule := metaText(msg, record.MetaRule); g.lines.Remind("") {
				g.res.Logger().With("rule", rule).Errorf("A record is refused, and goes back to its input: %v", errStray)
			}
		}
	}
	switch refused.IndexedErrors() {
	case 0:
		return passed, nil
	case len(messages):
		return nil, errStray // An error that names the message would, after `archive`, name only the first of those in it.
	}
	return passed, refused.Unwrap()
}

func (e *envelope) stageFailure(msg *service.Message, cause error) {
	e.batch.Stage([]txn.Result{{Original: e.original, Output: e.letterOutput(), Rule: metaText(msg, record.MetaRule), Owner: e.owner, Err: cause}})
}

func (e *envelope) letterOutput() txn.Output {
	if e.output == nil {
		return stockOutput{}
	}
	return e.output
}

type stockOutput struct{}

func (stockOutput) CheckDeadLetters() error { return errStray }

// forgetsErrors says whether a stock processor would turn a failed record into one that seems to have passed.
func forgetsErrors(name string) bool { return name == "archive" || name == "cached" || name == "retry" }

// errorKeeper hands such a processor each failed record by itself, and flags what comes of it with the same error.
type errorKeeper[Batch ~[]Part, Part part] struct {
	runningProcessor[Batch]
	host *Host
}

func (k errorKeeper[Batch, Part]) ProcessBatch(ctx context.Context, batch Batch) ([]Batch, error) {
	stray := func(p Part) bool { return isStray(p.ErrorGet(), p.GetContext()) }
	if !slices.ContainsFunc(batch, stray) || !k.host.runtime.hasRules(k.host.place) {
		return k.runningProcessor.ProcessBatch(ctx, batch)
	}
	var results Batch
	for len(batch) > 0 {
		n, failure := slices.IndexFunc(batch, stray), error(nil)
		switch n {
		case -1:
			n = len(batch)
		case 0:
			n, failure = 1, batch[0].ErrorGet()
		}
		made, err := k.runningProcessor.ProcessBatch(ctx, batch[:n:n])
		if err != nil {
			return nil, err
		}
		for _, result := range slices.Concat(made...) {
			if failure != nil {
				result.ErrorSet(failure)
			}
			results = append(results, result)
		}
		batch = batch[n:]
	}
	if len(results) == 0 {
		return nil, nil
	}
	return []Batch{results}, nil
}
