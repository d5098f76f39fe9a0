package rulescmd

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/sluice/sluice/internal/job"
	"github.com/sluice/sluice/internal/rules"
)

// clusterTime is short, since the cluster is only asked for a warning.
const clusterTime = 3 * time.Second

// sourceWarnings finds a mistyped source_topic, which would match nothing in silence.
func sourceWarnings(input *job.Input, set *rules.Ruleset) (warnings []string) {
	if input == nil || input.Consumer == nil || input.Check("topics", "regexp_topics") != nil || len(input.Consumer.Names()) == 0 {
		return nil
	}
	topics := input.Consumer.Names()
	for _, topic := range topics {
		if !set.Names(topic) {
			warnings = append(warnings, fmt.Sprintf("no rule names the input's topic %q, so its records will fail", topic))
		}
	}
	for _, rule := range set.Rules() {
		matches := func(topic string) bool { return rules.MatchesTopic(rule.SourceTopic, topic) }
		if rule.Enabled && rule.SourceTopic != "" && !slices.ContainsFunc(topics, matches) {
			warnings = append(warnings, fmt.Sprintf("rule %q: source_topic %q matches none of the input's topics", rule.ID, rule.SourceTopic))
		}
	}
	return warnings
}

// targetWarnings takes the ids of rules by the topic that they write to. It also says whether a missing topic is created.
func targetWarnings(c *cli.Context, j *job.Job, missing map[string][]string) (warnings []string, created bool) {
	outputs := slices.DeleteFunc(slices.Clone(j.Outputs), func(output *job.Output) bool {
		return output.Topic != "" && !strings.Contains(output.Topic, "target_topic")
	})
	if len(missing) == 0 || len(outputs) == 0 {
		return nil, false
	}
	missing, outcome := maps.Clone(missing), "its records will fail until it does"
	for _, output := range outputs {
		existing, err := listTopics(c, output)
		if err != nil {
			return []string{fmt.Sprintf("the target topics were not checked: %v", err)}, false
		}
		for _, topic := range existing {
			delete(missing, topic)
		}
		if output.Kafka.CreateTopics {
			outcome, created = "the output will ask the broker to create it", true
		}
	}
	for _, topic := range slices.Sorted(maps.Keys(missing)) {
		for _, rule := range missing[topic] {
			warnings = append(warnings, fmt.Sprintf("rule %q: the target_topic %q does not exist; %s", rule, topic, outcome))
		}
	}
	return warnings, created
}

func listTopics(c *cli.Context, output *job.Output) ([]string, error) {
	cluster, err := connect(c, output.Component, output.Kafka.Connection)
	if err != nil {
		return nil, err
	}
	defer cluster.Close()
	ctx, cancel := context.WithTimeout(c.Context, clusterTime)
	defer cancel()
	return cluster.Topics(ctx)
}
