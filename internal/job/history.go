package job

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"gopkg.in/yaml.v3"

	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/liverules"
	"github.com/sluice/sluice/internal/liverules/history"
	"github.com/sluice/sluice/internal/plugin"
	"github.com/sluice/sluice/internal/telemetry/redact"
)

// usedRules lists the rules processors of the stream, and those among the resources that it uses.
func (j *Job) usedRules() (inPlace, resources []*Component) {
	for _, top := range j.stream() {
		inPlace = append(inPlace, filter(top.Tree(), isRules)...)
	}
	for _, resource := range needs(j.stream()...) {
		resources = append(resources, filter(resource.Tree(), isRules)...)
	}
	return inPlace, resources
}

// history says where the job keeps the history of these rules, and gives false if they have none. Jobs that share a
// history run each other's rules, so its name must hold all that tells two jobs apart.
func (r *Rules) history() (place kafka.RulesHistory, has bool) {
	j, source := r.job, r.under("source")
	used := slices.Concat(j.usedRules())
	if source == nil || !slices.Contains(used, r.Component) {
		return place, false
	}
	var owner string // of the job's name
	input := j.namingInput()
	switch {
	case len(j.Outputs) > 0:
		place.Connection, owner = j.Outputs[0].Kafka.Connection, j.Outputs[0].Kafka.TransactionalID
	case input != nil && input.Consumer != nil:
		place.Connection, owner = input.Consumer.Connection, fingerprint(child(input.fields, "topics"))
	default:
		return place, false
	}
	place.Subject = cmp.Or(r.Label, "-") + "@" + owner
	if input != nil {
		place.Consumer = input.Consumer
		if input.Consumer == nil {
			place.CursorKey = input.Label
		}
	}
	// Nothing keeps two jobs from having one transactional_id behind a stock input, or two processors from having no label.
	if input == nil || r.Label == "" && len(used) > 1 {
		nodes := []*yaml.Node{source.node}
		if input == nil && j.Input != nil {
			nodes = append(nodes, j.Input.node)
		}
		for _, resource := range needs(source) {
			nodes = append(nodes, resource.node)
		}
		place.Subject += "~" + fingerprint(nodes...)
	}
	return place, true
}

// namingInput gives the first input whose position commits in Kafka, under a name that only one job may have.
func (j *Job) namingInput() *Input {
	for _, input := range j.Inputs {
		if input.Consumer != nil || input.CommitWith() != "" {
			return input
		}
	}
	return nil
}

// fingerprint is the same for parts of configs that differ only in their layout, or in the password of an address.
func fingerprint(nodes ...*yaml.Node) string {
	var values []any
	for _, node := range nodes {
		var value any
		if node != nil {
			_ = node.Decode(&value) // The whole config has been decoded before.
		}
		values = append(values, value)
	}
	text, _ := yaml.Marshal(values)
	return fmt.Sprintf("%.4x", sha256.Sum256([]byte(redact.Text(string(text)))))
}

func (j *Job) histories() map[string]kafka.RulesHistory {
	histories := map[string]kafka.RulesHistory{}
	for _, r := range j.Rules {
		key := r.Label
		if key == "" && len(filter(j.Rules, func(other *Rules) bool { return other.Label == "" })) > 1 {
			key = r.Path
		}
		if place, has := r.history(); has {
			histories[key] = place
		}
	}
	return histories
}

// CommandStream is Stream for a command that runs the pipeline beside the job. It follows the history of the rules,
// and changes nothing for the job's replicas.
func (j *Job) CommandStream() plugin.Stream {
	stream := j.Stream("")
	stream.Observer = true
	return stream
}

// withHistory lets a command read the history of the rules.
func (r *Rules) withHistory(config liverules.Config) liverules.Config {
	if place, has := r.history(); has && r.job.checkHistoryCluster() == nil {
		config.OpenJournal = func() history.Journal { return place.Journal(true, nil, nil) }
	}
	return config
}

// checkHistoryCluster looks only at the fields that say where the history is.
func (j *Job) checkHistoryCluster() (err error) {
	connection := []string{"seed_brokers", "client_id", "tls", "sasl"}
	if len(j.Outputs) > 0 {
		err = j.Outputs[0].Check(append(connection, "transactional_id")...)
	}
	if input := j.namingInput(); input != nil && input.Consumer != nil && err == nil {
		err = input.Check(append(connection, "consumer_group")...)
	}
	return err
}

// ReadHistory reads all that the job remembers of these rules. It gives liverules.ErrNoHistory if they have none.
func (r *Rules) ReadHistory(ctx context.Context) (history.Log, error) {
	if _, has := r.history(); has {
		if err := r.job.checkHistoryCluster(); err != nil {
			return history.Log{}, err
		}
	}
	return r.withHistory(r.settings.Config).ReadHistory(ctx)
}
