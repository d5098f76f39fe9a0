package democmd

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/urfave/cli/v2"

	"github.com/sluice/sluice/internal/kafka"
)

func sendCommand() *cli.Command {
	return &cli.Command{
		Name: "send", Usage: "Send a record to one of the demo's topics", ArgsUsage: "TOPIC VALUE",
		Flags:  []cli.Flag{dirFlag()},
		Action: onTopic(2, send),
	}
}

func readCommand() *cli.Command {
	return &cli.Command{
		Name: "read", Usage: "Print the last committed records of one of the demo's topics", ArgsUsage: "TOPIC",
		Flags:  []cli.Flag{dirFlag(), &cli.UintFlag{Name: "last", Value: 5, Usage: "print `N` records"}},
		Action: onTopic(1, read),
	}
}

// onTopic checks a command whose first argument is a topic of the running demo.
func onTopic(arguments int, action func(*cli.Context, kafka.Connection, *kafka.Peeker) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		if c.NArg() != arguments {
			return errors.New("usage: " + c.Command.HelpName + " " + c.Command.ArgsUsage)
		}
		conn, err := folder(c.String("dir")).connection()
		if err != nil {
			return err
		}
		peeker, err := kafka.NewPeeker(conn)
		if err != nil {
			return err
		}
		defer peeker.Close()
		topics, err := peeker.Topics(c.Context)
		if err != nil {
			return err
		}
		if !slices.Contains(topics, c.Args().First()) {
			return fmt.Errorf("the demo has no topic %q; it has %s", c.Args().First(), strings.Join(topics, ", "))
		}
		return action(c, conn, peeker)
	}
}

func send(c *cli.Context, conn kafka.Connection, _ *kafka.Peeker) error {
	client, err := kgo.NewClient(conn.Options()...)
	if err != nil {
		return err
	}
	defer client.Close()
	sent, err := client.ProduceSync(c.Context, &kgo.Record{Topic: c.Args().First(), Value: []byte(c.Args().Get(1))}).First()
	if err == nil {
		fmt.Fprintf(c.App.Writer, "Sent as %s:%d:%d\n", sent.Topic, sent.Partition, sent.Offset)
	}
	return err
}

func read(c *cli.Context, _ kafka.Connection, peeker *kafka.Peeker) error {
	records, err := peeker.Last(c.Context, c.Args().First(), int(c.Uint("last")))
	if err == nil && len(records) == 0 {
		fmt.Fprintln(c.App.Writer, "The topic holds no committed record.")
	}
	for _, r := range records {
		fmt.Fprintf(c.App.Writer, "%s:%d:%d  key=%s  %s\n", r.Topic, r.Partition, r.Offset, r.Key, r.Value)
		for _, header := range r.Headers {
			fmt.Fprintf(c.App.Writer, "    %s: %s\n", header.Key, header.Value)
		}
	}
	return err
}
