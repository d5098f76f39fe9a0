package rules

import (
	"slices"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/program"
	"github.com/sluice/sluice/internal/rules/value"
)

// transform sets a result's value.
func (r *Runner) transform(result *record.Record, e *program.Expr) (dropped bool, err error) {
	if e.IsLiteral() {
		if r.scratch, err = r.machine.AppendLiteral(r.scratch[:0], e); err == nil {
			result.Value = r.copyScratch()
		}
		return false, err
	}
	v, err := r.machine.Eval(e)
	switch {
	case err != nil:
	case v == nil:
		err = program.Blame(fault.New(fault.NilResult, "the result is nil").Hinted("write drop() for no record, or tombstone() for a null value"), e, v)
	case v == value.DropResult:
		return true, nil
	case v == value.TombstoneResult:
		result.Value = nil
	default:
		result.Value, err = r.write(e, v)
	}
	return false, err
}

// setTargets sets a result's topic, key and headers.
func (r *Runner) setTargets(result *record.Record, rule *rule) *Error {
	var err error
	if rule.target != nil {
		r.tracer.enter(columnTopic)
		if result.Target, err = r.targetTopic(rule.target); err != nil {
			return rule.errorIn(columnTopic, err)
		}
	} else if rule.TargetTopic != "" {
		result.Target = rule.TargetTopic
	}
	if rule.key != nil {
		r.tracer.enter(columnKey)
		if result.Key, err = r.key(rule.key); err != nil {
			return rule.errorIn(columnKey, err)
		}
	}
	if rule.headers != nil {
		r.tracer.enter(columnHeaders)
		if result.Headers, err = r.headers(rule.headers); err != nil {
			return rule.errorIn(columnHeaders, err)
		}
	}
	return nil
}

func (r *Runner) key(e *program.Expr) ([]byte, error) {
	v, err := r.machine.Eval(e)
	if err != nil || v == nil || v.Is(value.Text) && v.Text() == "" {
		return nil, err
	}
	return r.write(e, v)
}

// headers gives the record's headers, with those that the expression names replaced, or removed if it gives them nil.
func (r *Runner) headers(e *program.Expr) ([]record.Header, error) {
	changes, err := r.eval(e, objectKinds)
	if err != nil || len(changes.Items()) == 0 {
		return r.record.Headers, err
	}
	if !r.machine.Spend(len(r.record.Headers) + len(changes.Items())) {
		return nil, value.ErrExhausted()
	}
	headers := make([]record.Header, 0, len(r.record.Headers)+len(changes.Items()))
	for _, header := range r.record.Headers {
		if _, changed := changes.Field(header.Key); !changed {
			headers = append(headers, header)
		}
	}
	for _, item := range changes.Items() {
		if item.Value == nil {
			continue
		}
		data, err := r.write(e, item.Value)
		if err != nil {
			return nil, err
		}
		r.scratch = append(r.scratch[:0], item.Key...)
		headers = append(headers, record.Header{Key: value.View(r.copyScratch()), Value: data})
	}
	return headers, nil
}

func (r *Runner) write(e *program.Expr, v *value.Value) (_ []byte, err error) {
	if r.scratch, err = r.machine.AppendResult(r.scratch[:0], v); err != nil {
		return nil, program.Blame(err, e, v)
	}
	return r.copyScratch(), nil
}

// copyScratch gives a copy of the scratch buffer that is never nil and never overwritten. Small results are cut from
// one chunk, so most cost no allocation. The garbage collector frees the chunk when none of them is in use.
func (r *Runner) copyScratch() []byte {
	const chunkSize, keptScratch = 64 << 10, 4 << 20
	data := r.scratch
	if cap(data) > keptScratch {
		r.scratch = nil
	}
	switch {
	case len(data) == 0:
		return []byte{}
	case len(data) > chunkSize/8:
		return slices.Clip(slices.Clone(data))
	case len(data) > cap(r.chunk)-len(r.chunk):
		r.chunk = make([]byte, 0, min(max(2*cap(r.chunk), 2*len(data)), chunkSize))
	}
	start := len(r.chunk)
	r.chunk = append(r.chunk, data...)
	return slices.Clip(r.chunk[start:])
}
