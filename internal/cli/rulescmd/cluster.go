package rulescmd

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/sluice/sluice/internal/job"
	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/plugin"
)

// consumers lists the inputs that read Kafka.
func consumers(j *job.Job) []*job.Input {
	return slices.DeleteFunc(slices.Clone(j.Inputs), func(input *job.Input) bool { return input.Consumer == nil })
}

// sourceCluster reaches the cluster that the job reads from or, failing that, writes to.
func sourceCluster(c *cli.Context, j *job.Job) (*kafka.Peeker, error) {
	switch inputs := consumers(j); {
	case len(inputs) > 0:
		return connect(c, inputs[0].Component, inputs[0].Consumer.Connection)
	case len(j.Outputs) > 0:
		return connect(c, j.Outputs[0].Component, j.Outputs[0].Kafka.Connection)
	case c.IsSet("brokers"):
		return kafka.NewPeeker(withBrokers(c, kafka.Connection{}))
	}
	return nil, fmt.Errorf("%s has no kafka_txn input or output: name the cluster with --brokers", j.File)
}

// connect checks only the fields that say how to reach the cluster, so that unset variables in others do not matter.
func connect(c *cli.Context, component *job.Component, conn kafka.Connection) (*kafka.Peeker, error) {
	needed := []string{"client_id", "tls", "sasl"}
	if !c.IsSet("brokers") {
		needed = append(needed, "seed_brokers")
	}
	if err := component.Check(needed...); err != nil {
		return nil, err
	}
	return kafka.NewPeeker(withBrokers(c, conn))
}

func withBrokers(c *cli.Context, conn kafka.Connection) kafka.Connection {
	if c.IsSet("brokers") {
		conn.Seeds = plugin.SplitList(c.String("brokers"))
	}
	return conn
}

// subscribed gives the existing topics that the job reads.
func subscribed(ctx context.Context, j *job.Job, cluster *kafka.Peeker) ([]string, error) {
	inputs := consumers(j)
	if len(inputs) != 1 || inputs[0].Check("topics", "regexp_topics") != nil {
		return nil, errors.New("the config does not say which topics it reads: give --topic, --records, or records on standard input")
	}
	existing, err := cluster.Topics(ctx)
	return slices.DeleteFunc(existing, func(topic string) bool { return !inputs[0].Consumer.Includes(topic) }), err
}
