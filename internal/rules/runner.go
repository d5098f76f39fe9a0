package rules

import (
	"slices"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/program"
	"github.com/sluice/sluice/internal/rules/value"
)

// Limits on what all rules together make of one record.
const (
	maxResults     = 100_000
	maxResultBytes = 128 << 20
)

// Input is a record with all that rules can see of it.
type Input struct {
	Record record.Record
	At     *record.Entry         // its topic, partition, offset and time; if nil, those of Record.Original
	Meta   func() map[string]any // called if a rule reads `meta`; if nil, it is the record's own metadata
	Tables Tables
	Room   *Room // for its results; if nil, only the limits on one record apply

	Isolation Isolation
	// Owed is set in a replay or a backfill. All rules run, so that `stop` and `matched` act as in the job, but only those
	// that it includes give results.
	Owed *record.Owed

	RulesVersion string // the version of an earlier rules processor that produced Record, if there was one
}

var noPosition record.Entry

func (in *Input) position() *record.Entry {
	switch {
	case in.At != nil:
		return in.At
	case in.Record.Original != nil:
		return in.Record.Original
	}
	return &noPosition
}

func (in *Input) metadata() map[string]any {
	if in.Meta != nil {
		return in.Meta()
	}
	meta, at := map[string]any{}, in.position()
	set := func(key string, value any) { meta[key] = value }
	record.PositionMetadata(at, set)
	in.Record.Metadata(at.Topic != "", in.RulesVersion, set)
	return meta
}

// Runner applies a ruleset. It is for one goroutine at a time, and worth keeping for as long as the ruleset.
type Runner struct {
	set     *Ruleset
	machine *program.Machine
	tally   tally
	tracer  *tracer

	topic  string // of the previous record; the next is likely to have the same topic, and so the same rules
	rules  topicRules
	owners []record.Owner // of those rules; nil until one is needed

	// These belong to the current record.
	input       *Input
	record      record.Record
	results     []record.Record // the results of earlier records and then, from index start, those of this one
	start       int
	resultBytes int
	isolation   isolation

	scratch    []byte
	chunk      []byte // see copyScratch
	topicNames map[string]string
}

// NewRunner gives a runner of these rules.
func (s *Ruleset) NewRunner() *Runner {
	r := &Runner{
		set:        s,
		tally:      tally{counts: make([]Counts, len(s.rules))},
		rules:      s.index.rulesFor(""),
		topicNames: map[string]string{},
	}
	r.renewMachine()
	return r
}

// renewMachine lets go of all that earlier records left in the machine. To reset it only makes that reusable.
func (r *Runner) renewMachine() {
	m := r.set.compiler.NewMachine()
	m.Meta = func() map[string]any { return r.input.metadata() }
	if r.tracer != nil {
		m.Trace = r.tracer.read
	}
	r.machine, r.record = m, record.Record{}
}

// Apply appends the record's results to dst, and none if it is dropped. If a rule fails, or no rule names the record's
// topic, it appends only the record itself, with Rule and Err (an *Error) set. Later calls never overwrite results.
// If the input's Room refuses the record, it appends nothing.
//
// Under IsolateRule, such a failure has an Owner, unless it is one of the whole record. There is then one for each rule
// that failed, before the results of the others. With Owed, a last record with an error of the kind fault.Kept may follow.
func (r *Runner) Apply(dst []record.Record, in *Input) []record.Record {
	at := in.position()
	if at.Topic != r.topic {
		r.topic, r.rules, r.owners = at.Topic, r.set.index.rulesFor(at.Topic), nil
	}
	if r.rules.noRule != nil && (in.Owed == nil || in.Owed.Backfill) { // A replay keeps the letter instead.
		failed := in.Record
		failed.Rule, failed.Err = "", r.rules.noRule
		return append(dst, failed)
	}
	r.input, r.results, r.start = in, dst, len(dst)
	// A record has one owner at most, so after an isolating processor a second one answers to that.
	r.isolation.on, r.isolation.greedy = in.Isolation == IsolateRule && in.Record.Owner == nil, nil
	r.run(lightSteps)
	if r.machine.Exhausted() && in.Room.exceed() {
		r.runHeavy()
	} else if len(in.Record.Value) > largeRecord {
		r.renewMachine()
	}
	if in.Room.Refused() {
		r.discardResults()
	} else if in.Owed != nil {
		r.keep()
	}
	if len(r.isolation.failures) > 0 {
		r.results = slices.Insert(r.results, r.start, r.isolation.failures...)
	}
	in.Room.take(r.resultsSize())
	r.tally.commit()
	dst, r.results, r.input = r.results, nil, nil
	return dst
}

// run applies the rules to the current record, with so many steps to spend.
func (r *Runner) run(steps int) {
	r.resultBytes, r.isolation.heavy = 0, steps == value.MaxSteps
	r.isolation.forgetFailures()
	r.begin(steps)
	for i := range r.rules.enabled {
		if stopped := r.applyRules(r.candidates(&r.rules.enabled[i])); stopped {
			break
		}
	}
	if r.isolation.again {
		r.startOver()
		r.run(steps)
	}
}

func (r *Runner) begin(steps int) {
	r.record = r.input.Record
	r.machine.Tables = r.input.Tables
	r.machine.Begin(&r.record, r.input.position())
	r.machine.Spend(value.MaxSteps - steps)
}

func (r *Runner) startOver() {
	r.discardResults()
	if r.tracer != nil {
		r.tracer.steps, r.tracer.reads = nil, nil
	}
}

func (r *Runner) discardResults() {
	clear(r.results[r.start:])
	r.results, r.resultBytes = r.results[:r.start], 0
	r.tally.discard()
	r.isolation.forgetFailures()
}

func (r *Runner) applyRules(rules []*rule) (stopped bool) {
	for _, rule := range rules {
		if r.isolation.withholds(rule) {
			r.tracer.finish(rule, Withheld, 0)
			continue
		}
		began := mark{len(r.results), r.resultBytes, r.machine.StepsLeft()}
		verdict, err := r.applyRule(rule)
		if err != nil && r.isolation.on && r.isolation.heavy && r.machine.Exhausted() {
			verdict, err = r.retryAlone(rule, began, err)
		}
		if err != nil {
			if stopped = r.isolation.again || r.fail(rule, began, err); stopped {
				return true
			}
			continue
		}
		r.tracer.finish(rule, verdict, len(r.results)-began.results)
		if verdict == Matched || verdict == Dropped {
			r.machine.Matched = true
			if r.input.Owed == nil || r.input.Owed.Includes(rule.ID) {
				r.tally.matched(rule)
			} else {
				r.takeBack(began)
			}
			if rule.Stop {
				return true
			}
		}
	}
	return false
}

// fail says whether the whole record has failed.
func (r *Runner) fail(rule *rule, began mark, err *Error) (whole bool) {
	err.Swap = rule.swap
	if r.failsAlone(err) {
		r.failAlone(rule, began, err)
		return false
	}
	r.discardResults()
	r.record.Rule, r.record.Err = rule.ID, err
	if err.Kind == fault.Fail {
		r.record.Owner = nil
	}
	r.results = append(r.results, r.record)
	r.tracer.finish(rule, Failed, 0)
	return true
}

func (r *Runner) applyRule(rule *rule) (Verdict, *Error) {
	if rule.explode == nil {
		return r.applyOnce(rule)
	}
	r.tracer.enter(columnExplode)
	list, err := r.eval(rule.explode, explodeKinds)
	if err != nil {
		return Failed, rule.errorIn(columnExplode, err)
	}
	verdict := Empty
	for _, item := range list.Items() {
		r.machine.Item = item.Value
		if !r.machine.Spend(1) {
			return Failed, rule.errorIn(columnExplode, value.ErrExhausted())
		}
		v, err := r.applyOnce(rule)
		if err != nil {
			return Failed, err
		}
		if verdict != Matched && (verdict != Dropped || v == Matched) {
			verdict = v
		}
	}
	return verdict, nil
}

// applyOnce evaluates the columns after explode, for the record or for one item of it.
func (r *Runner) applyOnce(rule *rule) (_ Verdict, failure *Error) {
	var err error
	if rule.vars != nil {
		r.tracer.enter(columnVars)
		if r.machine.Vars, err = r.eval(rule.vars, objectKinds); err != nil {
			return Failed, rule.errorIn(columnVars, err)
		}
	}
	if rule.filter != nil {
		r.tracer.enter(columnFilter)
		if holds, err := r.machine.Test(rule.filter); err != nil {
			return Failed, rule.errorIn(columnFilter, err)
		} else if !holds {
			return Filtered, nil
		}
	}
	if rule.swap != nil {
		return Failed, rule.errWithdrawn()
	}
	r.results = append(r.results, r.record)
	result := &r.results[len(r.results)-1]
	result.Rule = rule.ID
	if r.isolation.on {
		if r.isolation.greedy != nil && r.isolation.greedy[rule.ID] {
			return Failed, errGreedy(rule)
		}
		result.Owner = r.ownerOf(rule)
	}
	if rule.transform != nil {
		r.tracer.enter(columnTransform)
		if dropped, err := r.transform(result, rule.transform); err != nil {
			return Failed, rule.errorIn(columnTransform, err)
		} else if dropped {
			r.results = r.results[:len(r.results)-1]
			return Dropped, nil
		}
	}
	if failure = r.setTargets(result, rule); failure == nil {
		failure = r.checkLimits(result, rule)
	}
	return Matched, failure
}

// eval gives an expression's value, with its members decoded if it is a list or an object.
func (r *Runner) eval(e *program.Expr, accepts value.Kind) (*value.Value, error) {
	v, err := r.machine.Eval(e)
	switch {
	case err != nil:
		return nil, err
	case !v.Is(accepts):
		return nil, program.Blame(program.ErrResult(accepts, v.Kind()), e, v)
	}
	v.Items() // decodes the members now, since that can use up the steps
	if r.machine.Exhausted() {
		return nil, value.ErrExhausted()
	}
	return v, nil
}

func bytesOf(result *record.Record) int {
	bytes := len(result.Key) + len(result.Value)
	for i := range result.Headers {
		bytes += len(result.Headers[i].Key) + len(result.Headers[i].Value)
	}
	return bytes
}

func (r *Runner) checkLimits(result *record.Record, rule *rule) *Error {
	r.resultBytes += bytesOf(result)
	var err *Error
	switch count := len(r.results) - r.start; {
	case r.machine.Exhausted():
		err = value.ErrExhausted()
	case count > maxResults:
		err = fault.New(fault.Limit, "the record gives more than %d results", maxResults)
		r.blameGreediest(rule, func(*record.Record) int { return 1 })
	case r.resultBytes > maxResultBytes:
		err = fault.New(fault.Limit, "the record gives more than %d MiB of results", maxResultBytes>>20)
		r.blameGreediest(rule, bytesOf)
	case !r.input.Room.fits(r.resultsSize()):
		err = fault.New(fault.Limit, "there is no room for the results now") // It only stops the rules: Apply discards it.
	default:
		return nil
	}
	err.Rule = rule.ID
	return err
}
