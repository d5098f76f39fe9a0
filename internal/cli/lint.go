package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/configfile"
	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/poll/pollinput"
	"github.com/sluice/sluice/internal/safety"
)

// lintFields finds what Benthos's linter passes and `run` refuses, by the code that `run` uses.
func lintFields(configs []*configfile.Config) error {
	var errs []error
	for _, config := range configs {
		errs = append(errs, lintConsole(config))
		for _, input := range config.All() {
			var err error
			if input.Is(configfile.Input, safety.KafkaTxn) {
				err = lintTopics(input)
			} else if input.Is(configfile.Input, safety.Polls...) {
				err = lintSchedule(input)
			}
			if err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", input, err))
			}
		}
	}
	return errors.Join(errs...)
}

func lintTopics(input *configfile.Component) error {
	topics, patterns := safety.Topics(input)
	if len(topics) == 0 || len(configfile.Unset(strings.Join(topics, " ")+input.Text("regexp_topics"))) > 0 {
		return nil
	}
	if _, err := kafka.Subscribe(topics, patterns); err != nil {
		return fmt.Errorf("topics: %w", err)
	}
	return nil
}

func lintSchedule(input *configfile.Component) error {
	// Passed over: fields with an unset variable, and those that do not parse, which Benthos reports.
	if fields, err := input.Without("dsn", "url", "query", "cursor").FieldsYAML(); err == nil {
		if conf, err := service.NewConfigSpec().Fields(pollinput.Fields()...).ParseYAML(fields, nil); err == nil {
			_, err = pollinput.ParsePoller(conf, nil)
			return err
		}
	}
	return nil
}
