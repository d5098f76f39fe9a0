package safety

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/configfile"
	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/txn"
)

// checkTransaction refuses outputs that cannot commit together with each other and with an input's position.
func checkTransaction(config *configfile.Config, inputs, outputs []*configfile.Component) (refusals []Refusal) {
	refuse := func(at *configfile.Component, remedy, harm string, args ...any) {
		refusals = append(refusals, Refusal{at, fmt.Sprintf(harm, args...), remedy})
	}
	const sameSeeds = "If it is one cluster, give both the same `seed_brokers`"
	for _, output := range outputs {
		if output == outputs[0] {
			continue
		}
		if differ(output.Text("transactional_id"), outputs[0].Text("transactional_id")) {
			refuse(output, "Give both the same `transactional_id`",
				"its `transactional_id` is not that of %s, so a crash between their two commits would double records", outputs[0].Path)
		}
		if differ(strings.Join(seeds(output), ","), strings.Join(seeds(outputs[0]), ",")) {
			refuse(output, sameSeeds+"; otherwise run a job for each",
				"its `seed_brokers` are not those of %s, and a transaction cannot span two clusters", outputs[0].Path)
		}
	}
	for _, input := range inputs {
		if input.Name == KafkaTxn && input.Text("delivery") != "at_least_once" && len(outputs) > 0 && apart(input, outputs[0]) {
			refuse(outputs[0], sameSeeds+"; otherwise accept duplicates with `delivery: at_least_once` on the input",
				"it shares no broker with %s, and offsets cannot commit in another cluster's transaction, so a crash would double records", input.Path)
		}
		for _, output := range outputs {
			for _, field := range []string{"topic", "dead_letter_topic"} {
				if topic := output.Text(field); input.Text("delivery") != "at_least_once" && reads(input, topic) {
					refuse(output, "Write to another topic, or take this one out of the input's `topics`",
						"its `%s` is %s, which %s reads, so each record for it would have to be refused, or go round for ever", field, topic, input.Path)
				}
			}
		}
		label := input.Text("cursor", "commit_with")
		named := func(output *configfile.Component) bool { return !differ(output.Label, label) }
		if label != "" && !slices.ContainsFunc(outputs, named) && !lacksResource(config.Output) {
			refuse(input, "Give the `kafka_txn` output that label",
				"`cursor.commit_with` names %q, but the stream writes to no `kafka_txn` output with that label, so the cursor would commit without its rows", label)
		}
	}
	return refusals
}

// Topics gives the names or patterns that a `kafka_txn` input reads, as they are written.
func Topics(input *configfile.Component) (topics []string, patterns bool) {
	if input.Flag("regexp_topics") {
		return input.Texts("topics"), true
	}
	return commaList(input, "topics"), false
}

// reads is false for an input whose config is faulty, which its constructor reports.
func reads(input *configfile.Component, topic string) bool {
	subscription, err := kafka.Subscribe(Topics(input))
	return err == nil && txn.LegalTopic(topic) && subscription.Includes(topic)
}

// differ is false where an unset variable leaves it open, as under `lint --skip-env-var-check`.
func differ(a, b string) bool { return a != b && len(configfile.Unset(a+b)) == 0 }

// apart says whether two components name no broker in common. They compare cluster ids once they run.
func apart(a, b *configfile.Component) bool {
	for _, seed := range seeds(a) {
		if slices.ContainsFunc(seeds(b), func(other string) bool { return !differ(seed, other) }) {
			return false
		}
	}
	return len(seeds(a)) > 0 && len(seeds(b)) > 0
}

func seeds(c *configfile.Component) []string {
	return slices.Sorted(slices.Values(commaList(c, "seed_brokers")))
}

func commaList(c *configfile.Component, field string) []string {
	return strings.Fields(strings.ReplaceAll(strings.Join(c.Texts(field), ","), ",", " "))
}

// lacksResource says whether an output refers to a resource in a file that was not given.
func lacksResource(output *configfile.Component) bool {
	return slices.ContainsFunc(reach(output, configfile.Output), func(c *configfile.Component) bool {
		return c.Name == "resource" && len(c.Targets()) == 0
	})
}
