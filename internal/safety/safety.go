// Package safety reads off a config whether it keeps the promise of Sluice's inputs, and whether it may pack batches.
//
// It judges only streams that read through an input with a position of its own: `kafka_txn`, or a poll with a stored
// cursor. Such an input commits whatever is acknowledged and reads again whatever is not, so a component is unsafe if
// it acknowledges what it has not delivered, or treats a record differently the second time.
package safety

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/configfile"
)

// KafkaTxn names the input and the output.
const KafkaTxn = "kafka_txn"

// Polls names the poll inputs.
var Polls = []string{"sql_poll", "redis_poll", "mongodb_poll"}

// Refusal is one way in which a config would lose or double records.
type Refusal struct {
	At           *configfile.Component
	Harm, Remedy string
}

func (r Refusal) Error() string {
	return fmt.Sprintf("%s is unsafe here: %s. %s.", r.At, r.Harm, r.Remedy)
}

// Check gives what is unsafe in a config's stream.
func Check(config *configfile.Config) []Refusal {
	inputs := guardedInputs(config)
	if len(inputs) == 0 {
		return nil
	}
	outputs := Writers(config)
	var first *configfile.Component // of all the processors that a record meets
	if len(config.Processors) > 0 && len(reach(config.Input, configfile.Processor)) == 0 {
		first = config.Processors[0]
	}
	var refusals []Refusal
	tops := slices.Concat([]*configfile.Component{config.Input, config.Buffer}, config.Processors, []*configfile.Component{config.Output})
	for _, top := range tops {
		if top != nil {
			refusals = append(refusals, site{Component: top, toKafka: len(outputs) > 0, unflagged: top == first}.judge()...)
		}
	}
	refusals = append(refusals, checkTransaction(config, inputs, outputs)...)
	// A resource that is used twice is judged twice.
	var distinct []Refusal
	for _, refusal := range refusals {
		if !slices.Contains(distinct, refusal) {
			distinct = append(distinct, refusal)
		}
	}
	return distinct
}

// Guarded says whether Check judges the config's stream.
func Guarded(config *configfile.Config) bool { return len(guardedInputs(config)) > 0 }

// Mentions says whether an input with a position of its own stands anywhere in the config, judged or not.
func Mentions(config *configfile.Config) bool { return slices.ContainsFunc(config.All(), isGuarded) }

// Replayable says whether every input of the stream reads again what is not acknowledged, so that to stop it by force
// loses nothing.
func Replayable(config *configfile.Config) bool {
	return Guarded(config) && !slices.ContainsFunc(reach(config.Input, configfile.Input), func(c *configfile.Component) bool {
		return !isGuarded(c) && !slices.ContainsFunc(inner(c), func(in *configfile.Component) bool { return in.Kind == configfile.Input })
	})
}

// Readers lists the stream's `kafka_txn` inputs. The source of a rules processor is none of them.
func Readers(config *configfile.Config) []*configfile.Component {
	return filter(reach(config.Input, configfile.Input), func(c *configfile.Component) bool { return c.Name == KafkaTxn })
}

// Writers lists the stream's `kafka_txn` outputs.
func Writers(config *configfile.Config) []*configfile.Component {
	return filter(reach(config.Output, configfile.Output), isWriter)
}

func guardedInputs(config *configfile.Config) []*configfile.Component {
	return filter(reach(config.Input, configfile.Input), isGuarded)
}

func isGuarded(c *configfile.Component) bool {
	return c.Is(configfile.Input, KafkaTxn) ||
		c.Is(configfile.Input, Polls...) && (c.Text("cursor", "commit_with") != "" || c.Text("cursor", "cache") != "")
}

func isWriter(c *configfile.Component) bool { return c.Is(configfile.Output, KafkaTxn) }

func filter(all []*configfile.Component, keep func(*configfile.Component) bool) []*configfile.Component {
	return slices.DeleteFunc(all, func(c *configfile.Component) bool { return !keep(c) })
}
