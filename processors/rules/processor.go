// Package rules registers the `rules` processor, which cleans and routes records by rules that change while it runs.
package rules

import (
	"context"
	"sync/atomic"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/liverules"
	"github.com/sluice/sluice/internal/plugin"
)

func spec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Stable().
		Categories("Mapping").
		Summary("Filters, transforms and routes each record by rules that are rows of a table and change while it runs.").
		Description(`
Every rule that matches a record emits a result, with `+"`@rule_id`, `@rules_version` and the rule's `@target_topic` and `@kafka_key`"+`.
A record that no rule matches is dropped. If a rule fails on a record, none of its results is emitted: the original goes on, flagged
with an error that names the rule, the column and the cause. A record that already has an error passes untouched.
With `+"`isolation: rule`"+`, the rules that do not depend on the failed one still emit theirs.
No stock output of the stream takes a flagged record, unless the config routes it there for its error.

Until the rules and every table have loaded, and while there is no rule, batches wait unacknowledged. The rows that change from one
snapshot to the next take effect together. If one of them is broken they are held, and later changes to other rows go on.`).
		Example("Rules in MySQL", "An UPDATE takes effect within one interval.", `
pipeline:
  processors:
    - rules:
        source:
          sql_poll:
            driver: mysql
            dsn: ${RULES_DSN}
            query: SELECT * FROM rules
            snapshot: true
`).
		Example("Rules and a table in the config", "Orders get their shop's region, and go to a topic for it.", `
pipeline:
  processors:
    - rules:
        inline:
          - id: by-region
            source_topic: orders
            vars: '{shop: lookup("shops", this.shop_id) ?? fail("unknown shop")}'
            transform: 'merge(this, {region: vars.shop.region})'
            target_topic: orders.{{ vars.shop.region }}
        tables:
          shops:
            key: id
            inline:
              - { id: 1, region: north }
              - { id: 2, region: south }
`)
}

func init() { plugin.RegisterRules(spec, newProcessor) }

type processor struct {
	live           *liverules.Processor
	received, sent *plugin.TopUp
	errors         *service.MetricCounter
	fanOut         atomic.Int64 // results for 100 records in the last pack, which sizes the next
	mayPostpone    bool
}

func newProcessor(live *liverules.Processor, res *service.Resources) service.BatchProcessor {
	return &processor{
		live: live, received: plugin.NewTopUp(res, "processor_received"), sent: plugin.NewTopUp(res, "processor_sent"),
		errors: res.Metrics().NewCounter("processor_error"), mayPostpone: plugin.MayPostpone(res),
	}
}

func (p *processor) ProcessBatch(ctx context.Context, messages service.MessageBatch) ([]service.MessageBatch, error) {
	batch := p.live.Begin()
	if !batch.Ready(topicsOf(messages)) {
		batch.End()
		messages = p.wait(ctx, messages)
		if ctx.Err() != nil {
			return nil, ctx.Err() // a forced stop: Benthos passes nothing on, so no record has failed
		}
		batch = p.live.Begin()
	}
	defer batch.End()
	plugin.Passed(messages, p.live, batch)

	results := make(service.MessageBatch, 0, len(messages))
	single := newSingles(batch, p.mayPostpone)
	for _, msg := range messages {
		if pack := plugin.PackOf(msg); pack != nil {
			results = append(results, p.applyToPack(batch, msg, pack))
		} else {
			results = single.apply(results, msg)
		}
	}
	if len(results) == 0 {
		return nil, nil
	}
	return []service.MessageBatch{results}, nil
}

func (p *processor) Close(context.Context) error {
	p.live.Close()
	return nil
}
