package replaycmd

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/bridge"
	"github.com/sluice/sluice/internal/configfile"
	"github.com/sluice/sluice/internal/kafka/kafkaspec"
	"github.com/sluice/sluice/internal/replay"
	"github.com/sluice/sluice/internal/safety"
	"github.com/sluice/sluice/internal/txn"
)

const (
	kafkaTxn  = "kafka_txn"
	inputName = "sluice_dead_letters"
)

func jobOf(config *configfile.Config, cursorTopic string, dryRun bool) (job replay.Job, err error) {
	if refusals := safety.Check(config); len(refusals) > 0 {
		return job, refusals[0]
	}
	job.DryRun, job.Cursor.Topic = dryRun, cursorTopic
	for _, output := range safety.Writers(config) {
		conf, err := output.Parsed()
		if err != nil {
			return job, err
		}
		fields := kafkaspec.Reader{Conf: conf}
		if topic := fields.Text("dead_letter_topic"); topic != "" && !slices.Contains(job.Topics, topic) {
			job.Topics = append(job.Topics, topic)
			if job.Cursor.Connection, err = kafkaspec.Parse(conf); err != nil {
				return job, fmt.Errorf("%s: %w", output, err)
			}
		}
	}
	if len(job.Topics) == 0 {
		return job, fmt.Errorf("%s has no kafka_txn output with a dead_letter_topic, so there is nothing to replay", config.File)
	}
	if dryRun {
		for _, output := range config.Find(configfile.Output) {
			if !output.Is(configfile.Output, kafkaTxn, "switch", "broker", "resource", "reject") {
				return job, fmt.Errorf("%s: a dry run cannot keep this output from writing; try a config without it", output)
			}
		}
	}
	err = readSources(&job, config.Input)
	job.Cursor.Key = "replay." + job.Name
	return job, err
}

// readSources sets which letters are the job's.
func readSources(job *replay.Job, input *configfile.Component) error {
	if input.Is(configfile.Input, "sql_poll", "redis_poll", "mongodb_poll") {
		job.Name, job.Reads = input.Label, func(topic string) bool { return topic == "" }
		if job.Name == "" {
			return fmt.Errorf("%s: give it a label, under which a replay keeps its position", input)
		}
		return nil
	}
	if !input.Is(configfile.Input, kafkaTxn) {
		return errors.New("a replay needs a config whose input is one kafka_txn or poll, written in place. Behind a stock input, " +
			"a dead letter holds what the processors had made of the record, and they must not run on it twice")
	}
	conf, err := input.Parsed()
	if err != nil {
		return err
	}
	conn, connErr := kafkaspec.Parse(conf)
	subscription, err := kafkaspec.Subscription(conf)
	fields := kafkaspec.Reader{Conf: conf}
	job.Name, job.Reads = fields.Required("consumer_group"), subscription.Includes
	job.Bridges = fields.Text("delivery") == "at_least_once" && conn.String() != job.Cursor.String()
	return errors.Join(connErr, err, fields.Err)
}

// streamOf builds the config's stream with the letters in place of its input.
func streamOf(config *configfile.Config, letters *replay.Replay, log *slog.Logger) (*service.Stream, error) {
	env := service.NewEnvironment()
	err := env.RegisterBatchInput(inputName, service.NewConfigSpec(), func(_ *service.ParsedConfig, res *service.Resources) (service.BatchInput, error) {
		return bridge.NewInput(res, func(ctx context.Context) (txn.Config, error) {
			output, err := kafkaspec.FindOutput(ctx, res, "")
			if err != nil {
				return txn.Config{}, err
			}
			return letters.Config(*output.Output), nil
		}), nil
	})
	if err != nil {
		return nil, err
	}
	builder := env.NewStreamBuilder()
	builder.DisableLinting()
	builder.SetLogger(log)
	errs := []error{builder.AddInputYAML(inputName + ": {}")}
	add := func(to func(yaml string) error, c *configfile.Component) {
		text, err := c.YAML()
		if err == nil {
			err = to(text)
		}
		errs = append(errs, err)
	}
	add(builder.AddOutputYAML, config.Output)
	resources := config.Output.Needs()
	for _, c := range slices.Concat(config.Input.Children, config.Processors) {
		add(builder.AddProcessorYAML, c)
		resources = append(resources, c.Needs()...)
	}
	for _, c := range config.Resources {
		if slices.Contains(resources, c) {
			add(func(text string) error {
				return builder.AddResourcesYAML(fmt.Sprintf("%s_resources:\n- %s", c.Kind, strings.ReplaceAll(text, "\n", "\n  ")))
			}, c)
		}
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return builder.Build()
}
