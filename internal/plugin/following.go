package plugin

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/liverules"
	"github.com/sluice/sluice/internal/liverules/history"
	"github.com/sluice/sluice/internal/txn"
)

// This file ties a rules processor to the components around it: the polls behind its sources, the job's history, and
// the coordinators whose batches it gets.

// rulesAhead lists the rules processors that an input's batches pass, once Benthos has built them.
func (h *Host) rulesAhead(ctx context.Context) (all []txn.Rules) {
	if h.inProcessor() {
		return nil
	}
	for timeout := time.After(5 * time.Second); ; { // Benthos builds a stream's processors after its input has started.
		found, added := h.runtime.find(func(c *component) bool { return c.rules != nil && h.stream.holds(c.place) })
		all = all[:0]
		for _, c := range found {
			all = append(all, c.rules)
		}
		if len(all) >= h.stream.RulesInPlace {
			return all
		}
		select {
		case <-added:
		case <-timeout:
			return all
		case <-ctx.Done():
			return all
		}
	}
}

// journal gives the way to open the history of this rules processor, or nil if it has none.
func (h *Host) journal() func() history.Journal {
	place, has := h.stream.Histories[h.label]
	if !has && h.label == "" {
		place, has = h.stream.Histories[strings.Join(h.path, ".")]
	}
	if !has {
		return nil
	}
	return func() history.Journal {
		return place.Journal(h.stream.Observer, h.res.Logger(), &h.runtime.jobsWarning)
	}
}

// withPoll has the source at that field of this rules processor know the poll behind it, if there is one.
func (h *Host) withPoll(document liverules.Document, field ...string) liverules.Document {
	open, path := document.Open, slices.Concat(h.path, []string{RulesName}, field)
	if open == nil {
		return document
	}
	document.Open = func() (liverules.Source, error) {
		earlier, _ := h.runtime.find(func(c *component) bool { return c.poller != nil }) // Some processors share a path.
		source, err := open()
		if err != nil {
			return nil, err
		}
		input := source.(*inputSource)
		BuildInput(h.res, input.resource)
		found, _ := h.runtime.find(func(c *component) bool {
			if input.resource != "" {
				return c.poller != nil && c.label == input.resource && !c.inProcessor()
			}
			return c.poller != nil && c.stream == h.place.stream && slices.Equal(c.path, path) && !slices.Contains(earlier, c)
		})
		if len(found) == 1 {
			input.poll = found[0].poller
		}
		return input, nil
	}
	return document
}

// Passed tells the coordinator that read a message, if one did, which rules the message is about to pass.
func Passed(messages service.MessageBatch, rules *liverules.Processor, batch *liverules.Batch) {
	var last *txn.Batch
	for _, msg := range messages {
		if read := envelopeOf(msg).batch; read != nil && read != last {
			read.Passed(rules, batch.Sequence())
			last = read
		}
	}
}

// CanSetAside says whether a message's input can have its partition wait while the others flow.
func CanSetAside(msg *service.Message) bool {
	read := envelopeOf(msg).batch
	return read != nil && read.CanSetAside()
}

// SetAside has that partition wait at the first record of the message's batch.
func SetAside(msg *service.Message) { envelopeOf(msg).batch.SetAside() }
