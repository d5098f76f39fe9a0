package rulescmd

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/sluice/sluice/internal/configfile"
	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/kafka/kafkaspec"
	"github.com/sluice/sluice/internal/safety"
)

// sourceCluster reaches the cluster that the config reads from or, failing that, writes to.
func sourceCluster(c *cli.Context, config *configfile.Config) (*kafka.Peeker, error) {
	components := append(safety.Readers(config), safety.Writers(config)...)
	if len(components) > 0 {
		return connect(c, components[0])
	}
	if !c.IsSet("brokers") {
		return nil, fmt.Errorf("%s has no %s input or output: name the cluster with --brokers", config.File, safety.KafkaTxn)
	}
	return kafka.NewPeeker(kafka.Connection{Seeds: strings.Split(c.String("brokers"), ",")})
}

// connect reads only the fields that say how to reach the cluster, so that unset variables in others do not matter.
func connect(c *cli.Context, component *configfile.Component) (*kafka.Peeker, error) {
	fields, _ := component.Value().(map[string]any)
	unneeded := slices.DeleteFunc(slices.Collect(maps.Keys(fields)), func(name string) bool {
		return name == "tls" || name == "sasl" || name == "client_id" || name == "seed_brokers" && !c.IsSet("brokers")
	})
	text, err := component.Without(unneeded...).FieldsYAML()
	if err != nil {
		return nil, err
	}
	if c.IsSet("brokers") {
		text = fmt.Sprintf("seed_brokers: [%q]\n%s", c.String("brokers"), strings.TrimPrefix(text, "{}"))
	}
	conf, err := service.NewConfigSpec().Fields(kafkaspec.Fields()...).ParseYAML(text, nil)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", component, err)
	}
	conn, err := kafkaspec.Parse(conf)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", component, err)
	}
	return kafka.NewPeeker(conn)
}

// namedTopics gives what the Kafka input has under `topics`, and nothing where a variable in them is unset.
func namedTopics(config *configfile.Config) (topics []string, patterns bool) {
	inputs := safety.Readers(config)
	if len(inputs) != 1 || len(configfile.Unset(fmt.Sprint(inputs[0].Texts("topics")))) > 0 {
		return nil, false
	}
	return safety.Topics(inputs[0])
}

// subscribed gives the existing topics that the config reads.
func subscribed(ctx context.Context, config *configfile.Config, cluster *kafka.Peeker) ([]string, error) {
	topics, patterns := namedTopics(config)
	if len(topics) == 0 {
		return nil, errors.New("the config does not say which topics it reads: give --topic, --records, or records on standard input")
	}
	subscription, err := kafka.Subscribe(topics, patterns)
	if err != nil {
		return nil, err
	}
	existing, err := cluster.Topics(ctx)
	return slices.DeleteFunc(existing, func(topic string) bool { return !subscription.Includes(topic) }), err
}
