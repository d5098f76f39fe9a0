// Sluice moves records from Kafka topics and database tables to Kafka topics, exactly once.
package main

import (
	"context"

	_ "github.com/redpanda-data/benthos/v4/public/components/io"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure/extended"
	"github.com/redpanda-data/benthos/v4/public/service"

	_ "github.com/sluice/sluice"
)

func main() { service.RunCLI(context.Background()) }
