package cursorcmd

import (
	"context"
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/sluice/sluice/internal/cli/cmdutil"
	"github.com/sluice/sluice/internal/cli/replaycmd"
	"github.com/sluice/sluice/internal/poll/cursor"
)

// setReplay moves the position of `sluice replay` among the job's dead letters.
func setReplay(c *cli.Context) error {
	j, err := cmdutil.ReadJob(c)
	if err != nil {
		return err
	}
	to := c.Args().Get(1)
	outcome := map[string]string{cursor.Earliest: "every dead letter", cursor.Latest: "only the dead letters that come from now on"}[to]
	if c.NArg() != 2 || outcome == "" {
		return errors.New("with --replay, give earliest to replay every dead letter, or latest to pass over those that are there")
	}
	ctx, cancel := context.WithTimeout(c.Context, c.Duration("timeout"))
	defer cancel()
	if err := replaycmd.SetPosition(ctx, c, j, to == cursor.Latest); err != nil {
		return err
	}
	fmt.Fprintf(c.App.Writer, "The next replay takes %s.\n", outcome)
	return nil
}
