// Package doctorcmd is `sluice doctor`: it checks all that a config needs, and says how to mend each fault.
package doctorcmd

import (
	"fmt"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/sluice/sluice/internal/configfile"
	"github.com/sluice/sluice/internal/doctor"
)

// Command gives `sluice doctor`, which lints by the distribution's schema and its check of the console.
func Command(schema func() *service.ConfigSchema, lintConsole func(*configfile.Config) error) *cli.Command {
	return &cli.Command{
		Name:      "doctor",
		Usage:     "Check the brokers, topics, permissions, databases and rules of a config; exit 1 on a fault",
		ArgsUsage: "CONFIG",
		Description: "Each fault and warning comes with its remedy. The doctor only asks: it creates nothing, joins no group and\n" +
			"takes no transactional id, so it is safe beside a running job.",
		Flags: configfile.Flags(
			&cli.DurationFlag{Name: "timeout", Value: 30 * time.Second, Usage: "give up on one cluster, database or set of rules after this `DURATION`"},
		),
		Action: func(c *cli.Context) error {
			config, err := configfile.FromArgs(c)
			if err != nil {
				return err
			}
			v := visit{config: config, report: &doctor.Report{Out: c.App.Writer}, timeout: c.Duration("timeout")}
			v.checkConfig(schema(), lintConsole)
			v.checkStores(c.Context)
			v.checkRules(c.Context)
			v.checkKafka(c.Context)
			fmt.Fprintln(c.App.Writer, "\n"+v.report.Summary())
			if v.report.Faults > 0 {
				return cli.Exit("", 1)
			}
			return nil
		},
	}
}

// visit is one run of the doctor. Each check leaves here what later ones need.
type visit struct {
	config  *configfile.Config
	report  *doctor.Report
	timeout time.Duration

	invalid   bool                    // the linter has found a fault
	sick      []*configfile.Component // polls that have had their fault reported
	targets   []string                // the fixed topics of the rules
	templated []string                // and those that depend on the record
	named     func(string) bool       // says whether the first processor's rules name a source topic; or nil
}
