package cli

import (
	"github.com/urfave/cli/v2"

	"github.com/sluice/sluice/internal/cli/democmd"
)

// Commands lists what Sluice adds to the stock Benthos commands.
func Commands() []*cli.Command {
	return []*cli.Command{
		democmd.Command(),
	}
}
