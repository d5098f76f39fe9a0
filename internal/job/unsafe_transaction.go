package job

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/kafka"
)

// checkTransaction finds outputs that cannot commit together with each other and with an input's position.
func (j *Job) checkTransaction() (found []Unsafe) {
	refuse := func(at *Component, remedy, harm string, args ...any) {
		found = append(found, Unsafe{at, fmt.Sprintf(harm, args...), remedy})
	}
	const sameSeeds = "If it is one cluster, give both the same `seed_brokers`"
	for _, output := range j.Outputs {
		first := j.Outputs[0]
		if differ(output.Kafka.TransactionalID, first.Kafka.TransactionalID) {
			refuse(output.Component, "Give both the same `transactional_id`",
				"its `transactional_id` is not that of %s, so a crash between their two commits would double records", first.Path)
		}
		if differ(output.Kafka.String(), first.Kafka.String()) {
			refuse(output.Component, sameSeeds+"; otherwise run a job for each",
				"its `seed_brokers` are not those of %s, and a transaction cannot span two clusters", first.Path)
		}
	}
	for _, input := range j.Inputs {
		if label := input.CommitWith(); label != "" && j.CommitsWith(input) == nil && !lacksResource(j.Output) {
			refuse(input.Component, "Give the `kafka_txn` output that label",
				"`cursor.commit_with` names %q, but the stream writes to no `kafka_txn` output with that label, so the cursor would commit without its rows", label)
		}
		if input.Consumer == nil || input.Consumer.AtLeastOnce {
			continue
		}
		if len(j.Outputs) > 0 && apart(input.Consumer.Seeds, j.Outputs[0].Kafka.Seeds) {
			refuse(j.Outputs[0].Component, sameSeeds+"; otherwise accept duplicates with `delivery: at_least_once` on the input",
				"it shares no broker with %s, and offsets cannot commit in another cluster's transaction, so a crash would double records", input.Path)
		}
		for _, output := range j.Outputs {
			for _, field := range [][2]string{{"topic", output.Topic}, {"dead_letter_topic", output.Kafka.DeadLetterTopic}} {
				if rejection := output.Kafka.CheckTopic(field[1], true, input.Consumer.Includes); rejection != nil && rejection.Kind == kafka.SourceTopic {
					refuse(output.Component, "Write to another topic, or take this one out of the input's `topics`",
						"its `%s` is %s, which %s reads, so each record for it would have to be refused, or go round for ever", field[0], field[1], input.Path)
				}
			}
		}
	}
	return found
}

// differ is false where an unset variable leaves it open, as under `lint --skip-env-var-check`.
func differ(a, b string) bool { return a != b && !HasUnset(a+b) }

// apart says whether two lists of seeds have no broker in common. The components compare cluster ids once they run.
func apart(a, b []string) bool {
	for _, seed := range a {
		if slices.ContainsFunc(b, func(other string) bool { return !differ(seed, other) }) {
			return false
		}
	}
	return len(a) > 0 && len(b) > 0
}

// lacksResource says whether an output refers to a resource in a file that was not given.
func lacksResource(output *Component) bool {
	return slices.ContainsFunc(reach(output, OutputKind), func(c *Component) bool { return c.Name == "resource" && isLeaf(c) })
}
