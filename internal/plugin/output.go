package plugin

import (
	"context"
	"errors"
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/txn"
)

// Shaper gives the results that messages[from:to] stand for, by the fields that say where and how a record is written.
type Shaper func(messages service.MessageBatch, from, to int) []txn.Result

// output only stages the results of what a coordinator has read, and the coordinator writes them. To wait for the commit
// here would hold up the acks that the commit waits for. The messages of other inputs are committed at once.
type output struct {
	*Host
	shape  Shaper
	direct *txn.Direct
	sent   *TopUp
	unlist func()
}

func newOutput(h *Host, declared Output, shape Shaper) *output {
	settings := declared.Kafka
	settings.IsFixedTopic = h.runtime.isFixedTopic
	return &output{
		Host: h, shape: shape, sent: NewTopUp(h.res, "output_sent"), unlist: h.runtime.add(&component{place: h.place, output: settings, topic: declared.Topic}),
		direct: txn.NewDirect(settings.ResultSink(kafka.ReadsNothing, false), settings.Log, settings.Meter),
	}
}

// Connect has nothing to do: a producer starts with the first result, under the name of the replica that read it.
func (o *output) Connect(context.Context) error { return nil }

var errOriginLost = errors.New("a message has lost track of the record that it was made of, so it cannot commit with that record's position. " +
	"A processor must make its results with Message.Copy, and not with NewMessage. Outside of `sluice run`, give stock inputs a stream of their own")

func (o *output) WriteBatch(ctx context.Context, messages service.MessageBatch) error {
	var direct []txn.Result
	for from, to := 0, 0; from < len(messages); from = to {
		first := envelopeOf(messages[from])
		for to++; to < len(messages) && envelopeOf(messages[to]).batch == first.batch; {
			to++
		}
		if first.batch == nil && o.expectsOnlyOurs() && !allOurs(messages[from:to]) {
			return errOriginLost
		}
		results := o.shape(messages, from, to)
		if first.pack != nil {
			o.sent.Count(len(results))
		}
		if first.batch != nil {
			first.batch.Stage(results)
		} else {
			direct = append(direct, results...)
		}
	}
	if len(direct) == 0 {
		return nil
	}
	return o.direct.Write(ctx, direct)
}

// expectsOnlyOurs says whether the stream has a coordinated input, and is not known to have a stock one.
func (o *output) expectsOnlyOurs() bool {
	coordinated, _ := o.runtime.find(func(c *component) bool { return c.coordinated && c.stream == o.place.stream })
	return len(coordinated) > 0 && !o.stream.StockInputs
}

func allOurs(messages service.MessageBatch) bool {
	return !slices.ContainsFunc(messages, func(msg *service.Message) bool { return !IsOurs(msg) })
}

func (o *output) Close(context.Context) error {
	o.unlist()
	o.direct.Close()
	return nil
}
