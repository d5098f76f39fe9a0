package cli

import (
	"github.com/urfave/cli/v2"
)

// Commands lists what Sluice adds to the stock Benthos commands.
func Commands() []*cli.Command {
	return []*cli.Command{
		// One line each, from internal/cli/<name>cmd.
	}
}
