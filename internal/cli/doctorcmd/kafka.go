package doctorcmd

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/job"
	"github.com/sluice/sluice/internal/kafka"
)

func (v *visit) checkKafka(ctx context.Context) {
	var readers []reader
	for _, input := range v.job.Inputs {
		if input.Consumer != nil {
			if len(v.job.Outputs) > 0 {
				input.Consumer.Output = v.job.Outputs[0].Kafka
			}
			v.onCluster(ctx, input.Component, input.Consumer.Connection, func(ctx context.Context, c *cluster) {
				readers = append(readers, v.checkInput(ctx, c, input))
			})
		}
	}
	for _, output := range v.job.Outputs {
		v.onCluster(ctx, output.Component, output.Kafka.Connection, func(ctx context.Context, c *cluster) { v.checkOutput(ctx, c, output, readers) })
	}
}

// onCluster calls check if the component's cluster answers.
func (v *visit) onCluster(ctx context.Context, component *job.Component, conn kafka.Connection, check func(context.Context, *cluster)) {
	if !isSound(component) {
		return
	}
	v.report.Section("Kafka of %s", component)
	ctx, cancel := context.WithTimeout(ctx, v.timeout)
	defer cancel()
	if c := reach(ctx, v.report, conn); c != nil {
		defer c.Close()
		check(ctx, c)
	}
}

func (v *visit) checkInput(ctx context.Context, c *cluster, input *job.Input) reader {
	r := c.checkReader(ctx, input.Consumer)
	if r.Output == nil {
		c.checkJobsTopic(ctx)
	}
	for _, topic := range r.readable {
		if v.named != nil && !v.named(topic) {
			v.report.Fault(fmt.Sprintf("no rule names source topic %s, so its records fail", topic),
				"Add a rule whose source_topic matches it; to drop them all, add a disabled one.")
		}
	}
	return r
}

func (v *visit) checkOutput(ctx context.Context, c *cluster, output *job.Output, readers []reader) {
	w := writer{Output: output.Kafka}
	switch topic := output.Topic; {
	case topic == "" && output.Component == v.job.Output: // Under a switch, a rule's records may go elsewhere.
		w.targets = slices.Compact(slices.Sorted(slices.Values(v.targets)))
		w.templates = slices.Compact(slices.Sorted(slices.Values(v.templated)))
	case strings.Contains(topic, "${!"):
		w.templates = []string{topic}
	case topic != "":
		w.targets = []string{topic}
	}
	for _, r := range readers {
		if r.cluster == c.ID {
			w.input = r
		} else if !r.AtLeastOnce {
			v.report.Fault(fmt.Sprintf("the input is on cluster %s, and its offsets cannot commit in a transaction of this one", r.cluster),
				"Use one cluster, or accept duplicates with delivery: at_least_once on the input.")
		}
	}
	c.checkWriter(ctx, w)
	remembers := slices.ContainsFunc(readers, func(r reader) bool { return r.Output == output.Kafka })
	for _, input := range v.job.AllInputs {
		if v.job.CommitsWith(input) == output && isSound(input.Component) {
			remembers = true
			if c.checkCursor(ctx, input.Poll.Cursor.Cursor) {
				c.checkStored(ctx, input.Poll.Cursor.Cursor, output.Kafka)
			}
		}
	}
	if remembers {
		c.checkJobsTopic(ctx)
	}
}
