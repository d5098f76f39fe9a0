package workload

import (
	"os"

	"gopkg.in/yaml.v3"
)

// Fields is a part of a config.
type Fields = map[string]any

// OutputLabel is the label of a Config's output.
const OutputLabel = "results"

// A Config runs a workload on Sluice with no tuning. Like each peer, it finds its place in the variables
// BROKERS, GROUP, IN, OUT and REPLICA.
type Config struct {
	Input, Output Fields // of the kafka_txn components
	Poll          Fields // of a sql_poll input, which then replaces the other
	Processors    []any
}

// Config gives the config that runs the workload's rules inline.
func (w Workload) Config() Config {
	rules := Fields{"inline": w.Rules}
	if w.Tables != nil {
		rules["tables"] = w.Tables
	}
	if w.Isolated {
		rules["isolation"] = "rule"
	}
	brokers := []string{"${BROKERS}"}
	return Config{
		Input:      Fields{"seed_brokers": brokers, "topics": Prefixed("${IN}", w.Feed.Topics), "consumer_group": "${GROUP}", "instance_id": "replica-${REPLICA}"},
		Output:     Fields{"seed_brokers": brokers, "transactional_id": "${GROUP}", "dead_letter_topic": "${OUT}" + DeadLetters},
		Processors: []any{Fields{"rules": rules}},
	}
}

// Unpacked adds a stock processor, so that each record crosses Benthos as a message.
func (c Config) Unpacked() Config {
	c.Processors = append(c.Processors[:len(c.Processors):len(c.Processors)], Fields{"noop": Fields{}})
	return c
}

// Write saves the config, with HTTP off so that replicas can share a machine.
func (c Config) Write(path string) error {
	input := Fields{"kafka_txn": c.Input}
	if c.Poll != nil {
		input = Fields{"label": "${GROUP}", "sql_poll": c.Poll}
	}
	return WriteYAML(path, Fields{
		"http":     Fields{"enabled": false},
		"input":    input,
		"pipeline": Fields{"processors": c.Processors},
		"output":   Fields{"label": OutputLabel, "kafka_txn": c.Output},
	})
}

// WriteYAML saves any config.
func WriteYAML(path string, config Fields) error {
	text, err := yaml.Marshal(config)
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}
