package rulescmd

import (
	"errors"
	"fmt"

	"github.com/sluice/sluice/internal/configfile"
	"github.com/sluice/sluice/internal/rules"
	"github.com/sluice/sluice/internal/rulespec"
)

// Lint loads the inline rules and tables of configs, which needs no source.
func Lint(configs []*configfile.Config) error {
	var errs []error
	for _, config := range configs {
		for _, processor := range config.Find(configfile.Processor, "rules") {
			if err := lintInline(processor); err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", processor, err))
			}
		}
	}
	return errors.Join(errs...)
}

func lintInline(processor *configfile.Component) error {
	env := namesIn(processor)
	rows, err := inlineRows(processor, "inline")
	if rows != nil {
		_, err = compile(rows, env)
	}
	errs := []error{err}
	if conf, err := processor.Without("source", "inline", "tables", "secrets").Parsed(); err == nil { // Benthos reports what does not parse
		_, err = rulespec.ParseAllButRules(conf)
		errs = append(errs, err)
	}
	for _, name := range env.Tables {
		rows, err := inlineRows(processor, "tables", name, "inline")
		if key := processor.Text("tables", name, "key"); rows != nil && key != "" {
			_, err = rules.LoadTable(rows, key)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("the table %s is refused: %w", name, err))
		}
	}
	return errors.Join(errs...)
}

// inlineRows gives nil for a field that is left out, or that an unset variable leaves open.
func inlineRows(processor *configfile.Component, path ...string) ([]byte, error) {
	if value := processor.Value(path...); value == nil || len(configfile.Unset(fmt.Sprint(value))) > 0 {
		return nil, nil
	}
	return rulespec.RowsFromYAML(processor.Node(path...))
}
