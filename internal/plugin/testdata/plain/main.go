// Plain is a stock Benthos with the rules processor, and nothing else of Sluice.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/redpanda-data/benthos/v4/public/service"

	_ "github.com/sluice/sluice/processors/rules"
)

func main() {
	code, err := service.RunCLIToCode(context.Background())
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(code)
}
