package rules

import (
	"cmp"
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/liverules"
	"github.com/sluice/sluice/internal/plugin"
	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/rules"
	"github.com/sluice/sluice/internal/txn"
)

const maxFanOut = 2000 // bounds the room that the next pack gets after one with very many results

// roomOf gives the room for the results of a batch. A stock input cannot take records back, so its room has no end.
func roomOf(read plugin.Postponer) *rules.Room {
	if read == nil {
		return nil
	}
	return &rules.Room{Bytes: txn.BatchRoom, MayExceed: read.MayExceedRoom}
}

// applyInRoom appends a record's results, unless it has to postpone the record for want of room.
func applyInRoom(batch *liverules.Batch, dst []record.Record, in *rules.Input, read plugin.Postponer) (_ []record.Record, postponed bool) {
	if !in.Room.Full() {
		if dst = batch.Apply(dst, in); !in.Room.Refused() {
			return dst, false
		}
	}
	if read.Postpone(in.Record.Original) {
		return dst, true
	}
	unbounded := *in
	unbounded.Room = nil
	return batch.Apply(dst, &unbounded), false
}

func (p *processor) applyToPack(batch *liverules.Batch, msg *service.Message, pack *plugin.Pack) *service.Message {
	n, packErr := len(pack.Records), msg.GetError()
	results := plugin.NewRecords(n * int(p.fanOut.Load()+5) / 100)
	read := plugin.PostponerOf(msg)
	in := rules.Input{RulesVersion: pack.RulesVersion, Room: roomOf(read)}
	owed := plugin.OwedOf(msg)
	var failed int64
	for i := range pack.Records {
		in.Record = pack.Records[i]
		in.Record.Err = cmp.Or(in.Record.Err, packErr)
		if owed != nil {
			in.Owed = batch.Share(msg.Context(), owed[in.Record.Original])
		}
		start := len(results)
		var postponed bool
		if results, postponed = applyInRoom(batch, results, &in, read); postponed {
			n = i
			break
		}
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

	mayPostpone bool
	read        plugin.Postponer // of the last message; in.Room is its room
}

func newSingles(batch *liverules.Batch, mayPostpone bool) *singles {
	s := &singles{batch: batch, mayPostpone: mayPostpone}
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
	if read := plugin.PostponerOf(msg); s.mayPostpone && read != s.read {
		s.read, s.in.Room = read, roomOf(read)
	}
	s.in.Owed = nil
	if owed := plugin.OwedOf(msg); owed != nil {
		s.in.Owed = s.batch.Share(msg.Context(), owed[before.Original])
	}
	var postponed bool
	if s.results, postponed = applyInRoom(s.batch, s.results[:0], &s.in, s.read); postponed {
		return withoutResultsOf(before.Original, dst)
	}
	for i := range s.results {
		result, out := &s.results[i], msg
		if i < len(s.results)-1 {
			out = msg.Copy()
		}
		if result.Err != nil {
			out = plugin.Flag(out, &before, result)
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

// withoutResultsOf takes back the last messages if they were made of this record, which an earlier processor has split.
// A stock output would write them now, and again when the record comes back.
func withoutResultsOf(original *record.Entry, messages service.MessageBatch) service.MessageBatch {
	n := len(messages)
	for n > 0 && plugin.Read(messages[n-1]).Original == original {
		n--
	}
	return slices.Delete(messages, n, len(messages))
}
