package cli

import (
	"github.com/urfave/cli/v2"

	"github.com/sluice/sluice/internal/cli/cursorcmd"
	"github.com/sluice/sluice/internal/cli/democmd"
	"github.com/sluice/sluice/internal/cli/doctorcmd"
	"github.com/sluice/sluice/internal/cli/replaycmd"
	"github.com/sluice/sluice/internal/cli/rulescmd"
)

// Commands lists what Sluice adds to the stock Benthos commands.
func Commands() []*cli.Command {
	return []*cli.Command{
		replaycmd.BackfillCommand(),
		cursorcmd.Command(),
		democmd.Command(),
		doctorcmd.Command(schema),
		replaycmd.Command(),
		rulescmd.Command(),
	}
}
