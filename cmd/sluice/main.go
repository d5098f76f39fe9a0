// Sluice moves records from Kafka topics and database tables to Kafka topics, exactly once.
package main

import (
	"context"
	"os"

	"github.com/sluice/sluice/internal/cli"
)

func main() { os.Exit(cli.Main(context.Background(), os.Args)) }
