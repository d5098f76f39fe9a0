package rules

import (
	"cmp"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/liverules"
	"github.com/sluice/sluice/internal/plugin"
	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/rules"
)

const maxFanOut = 2000 // bounds the room that the next pack gets after one with very many results

func (p *processor) applyToPack(batch *liverules.Batch, msg *service.Message, pack *plugin.Pack) *service.Message {
	n, packErr := len(pack.Records), msg.GetError()
	results := plugin.NewRecords(n * int(p.fanOut.Load()+5) / 100)
	in := rules.Input{RulesVersion: pack.RulesVersion}
	var failed int64
	for i := range pack.Records {
		in.Record = pack.Records[i]
		in.Record.Err = cmp.Or(in.Record.Err, packErr)
		start := len(results)
		results = batch.Apply(results, &in)
		if len(results) > start && results[start].Err != nil && in.Record.Err == nil {
			failed++
		}
	}
	p.fanOut.Store(int64(min(100*len(results)/max(n, 1), maxFanOut)))
	p.received.Count(n)
	p.sent.Count(len(results))
	p.errors.Incr(failed)
	return plugin.Repack(msg, &plugin.Pack{Records: results, RulesVersion: batch.Version()})
}

// singles applies the rules to messages that are one record each. It holds what they can share.
type singles struct {
	batch   *liverules.Batch
	version any // boxed once, and nil while the gate is shut
	msg     *service.Message
	at      record.Entry
	in      rules.Input
	results []record.Record
}

func newSingles(batch *liverules.Batch) *singles {
	s := &singles{batch: batch}
	if version := batch.Version(); version != "" {
		s.version = version
	}
	s.in.At, s.in.Meta = &s.at, s.metadata
	return s
}

func (s *singles) metadata() map[string]any {
	meta := map[string]any{}
	_ = s.msg.MetaWalkMut(func(key string, value any) error {
		meta[key] = value
		return nil
	})
	return meta
}

func (s *singles) apply(dst service.MessageBatch, msg *service.Message) service.MessageBatch {
	if msg.GetError() != nil {
		return append(dst, msg)
	}
	before := plugin.Read(msg)
	s.msg, s.at, s.in.Record = msg, plugin.Position(msg), before
	s.results = s.batch.Apply(s.results[:0], &s.in)
	for i := range s.results {
		result, out := &s.results[i], msg
		if i < len(s.results)-1 {
			out = msg.Copy()
		}
		if result.Err != nil {
			out.MetaSet(record.MetaRule, result.Rule)
			out.SetError(result.Err)
		} else {
			out = plugin.Write(out, &before, result)
		}
		if s.version != nil {
			out.MetaSetMut(record.MetaRulesVersion, s.version)
		}
		dst = append(dst, out)
	}
	return dst
}
