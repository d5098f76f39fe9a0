// Package doctorcmd is `sluice doctor`: it checks all that a config needs, and says how to mend each fault. It only asks:
// it creates nothing, joins no group and takes no transactional id, so it is safe beside a running job.
package doctorcmd

import (
	"fmt"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/sluice/sluice/internal/cli/cmdutil"
	"github.com/sluice/sluice/internal/job"
)

// Command gives `sluice doctor`, which lints by the distribution's schema.
func Command(schema func() *service.ConfigSchema) *cli.Command {
	return &cli.Command{
		Name:      "doctor",
		Usage:     "Check the brokers, topics, permissions, databases and rules of a config; exit 1 on a fault",
		ArgsUsage: "CONFIG",
		Description: "Each fault and warning comes with its remedy. The doctor only asks: it creates nothing, joins no group and\n" +
			"takes no transactional id, so it is safe beside a running job.",
		Flags: cmdutil.Flags(
			&cli.DurationFlag{Name: "timeout", Value: 30 * time.Second, Usage: "give up on one cluster, database or set of rules after this `DURATION`"},
		),
		Action: func(c *cli.Context) error {
			j, err := cmdutil.ReadJob(c)
			if err != nil {
				return err
			}
			v := visit{job: j, report: &report{Out: c.App.Writer}, timeout: c.Duration("timeout")}
			v.checkConfig(schema())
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
	job     *job.Job
	report  *report
	timeout time.Duration

	invalid   bool              // the linter has found a fault, or a source cannot send a snapshot
	faulty    []*job.Component  // polls whose fault has been reported
	targets   []string          // the fixed topics of the rules
	templated []string          // and those that depend on the record
	named     func(string) bool // says whether the first processor's rules name a source topic; or nil
}
