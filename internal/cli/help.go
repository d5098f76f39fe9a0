package cli

import "github.com/urfave/cli/v2"

// Benthos has no option for the top of its help, whose examples name components that Sluice lacks.
func init() {
	cli.AppHelpTemplate = `Sluice moves records from Kafka topics and database tables to Kafka topics, exactly once, under rules that live in
a database and change while it runs.

USAGE:
   sluice demo               see it work, with nothing to install
   sluice doctor etl.yaml    check what a config needs
   sluice run etl.yaml       run it

COMMANDS:{{template "visibleCommandCategoryTemplate" .}}

OPTIONS:{{template "visibleFlagTemplate" .}}

The manual is at ` + manualURL + "\n"
}

const manualURL = "https://github.com/sluice/sluice/tree/main/docs"
