package rulescmd

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/sluice/sluice/internal/configfile"
	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/kafka/kafkaspec"
)

const kafkaComponent = "kafka_txn"

// recordInputs lists the Kafka inputs that feed the pipeline, and not the source of rules or of a table.
func recordInputs(config *configfile.Config) []*configfile.Component {
	return slices.DeleteFunc(config.Find(configfile.Input, kafkaComponent), func(input *configfile.Component) bool {
		for parent := input.Parent; parent != nil; parent = parent.Parent {
			if parent.Is(configfile.Processor, "rules") {
				return true
			}
		}
		return false
	})
}

// sourceCluster reaches the cluster that the config reads from or, failing that, writes to.
func sourceCluster(c *cli.Context, config *configfile.Config) (*kafka.Peeker, error) {
	components := append(recordInputs(config), config.Find(configfile.Output, kafkaComponent)...)
	if len(components) > 0 {
		return connect(c, components[0])
	}
	if !c.IsSet("brokers") {
		return nil, fmt.Errorf("%s has no %s input or output: name the cluster with --brokers", config.File, kafkaComponent)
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

// namedTopics gives what the Kafka inputs have under `topics`. It is not known where a variable in them is unset.
func namedTopics(config *configfile.Config) (topics, patterns []string, known bool) {
	for _, input := range recordInputs(config) {
		entries, _ := input.Value("topics").([]any)
		for _, entry := range entries {
			text := fmt.Sprint(entry)
			switch {
			case len(configfile.Unset(text)) > 0:
				return nil, nil, false
			case input.Flag("regexp_topics"):
				patterns = append(patterns, text)
			default:
				topics = append(topics, strings.Fields(strings.ReplaceAll(text, ",", " "))...)
			}
		}
	}
	return topics, patterns, len(topics)+len(patterns) > 0
}

// subscribed gives the existing topics that the config reads.
func subscribed(ctx context.Context, config *configfile.Config, cluster *kafka.Peeker) ([]string, error) {
	topics, patterns, known := namedTopics(config)
	if !known {
		return nil, errors.New("the config does not say which topics it reads: give --topic, --records, or records on standard input")
	}
	for _, topic := range topics {
		patterns = append(patterns, regexp.QuoteMeta(topic))
	}
	wanted, err := regexp.Compile("^(?:" + strings.Join(patterns, "|") + ")$")
	if err != nil {
		return nil, err
	}
	existing, err := cluster.Topics(ctx)
	return slices.DeleteFunc(existing, func(topic string) bool { return !wanted.MatchString(topic) }), err
}
