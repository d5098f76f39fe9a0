// Soak runs the fault suite at length. With -break, it runs it on a Sluice that is broken on purpose, and passes
// only if the checker finds anomalies.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/sluice/sluice/tests/faults"
	"github.com/sluice/sluice/tests/process"
)

var safeguards = strings.Join(slices.Sorted(maps.Keys(faults.Sabotages)), ", ")

func main() {
	options := faults.Options{Journal: os.Stdout}
	flag.Uint64Var(&options.Seed, "seed", rand.Uint64N(1e6), "fixes the faults and their lengths")
	flag.IntVar(&options.Faults, "faults", 200, "faults to inflict")
	flag.IntVar(&options.Records, "records", 5_000_000, "the fewest records to send")
	flag.IntVar(&options.Rate, "rate", 8500, "records a second")
	flag.DurationVar(&options.Every, "every", time.Second, "the mean pause between faults")
	kinds := flag.String("kinds", "", "only these of "+strings.Join(faults.Kinds(), ","))
	owners := flag.Bool("owners", false, "have five owners change one table of isolated rules")
	broken := flag.String("break", "", "one of "+safeguards)
	flag.StringVar(&options.SharedKafka, "kafka", "", "the address of a broker that runs already, in place of three new ones")
	flag.StringVar(&options.SharedMySQL, "mysql", "", "the same for MySQL, as an administrator's DSN")
	flag.Parse()
	options.Kinds = strings.Fields(strings.ReplaceAll(*kinds, ",", " "))
	if err := run(options, *owners, *broken); err != nil {
		fmt.Fprintln(os.Stderr, "soak:", err)
		os.Exit(1)
	}
}

func run(options faults.Options, owners bool, broken string) (err error) {
	ctx, cancel := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer cancel()
	if options.Logs, err = os.MkdirTemp("", "sluice-soak-"); err != nil {
		return err
	}
	fmt.Println("The replicas' logs are in", options.Logs)
	sabotage, sabotaged := faults.Sabotages[broken]
	switch {
	case sabotaged:
		options.Kinds, owners = sabotage.Kinds, sabotage.Owners
		options.Binary, err = sabotage.Build(options.Logs)
	case broken == "":
		options.Binary, err = process.Sluice()
	default:
		err = fmt.Errorf("cannot break %q: choose one of %s", broken, safeguards)
	}
	if err != nil {
		return err
	}
	carryOut := faults.Run
	if owners {
		carryOut = faults.RunOwners
	}
	report, err := carryOut(ctx, options)
	if err != nil {
		return err
	}
	fmt.Println(report)
	if !sabotaged {
		return report.Err()
	}
	if report.Findings.Err() == nil {
		return errors.New("the checker found nothing, though Sluice was broken")
	}
	fmt.Println(strings.Join(report.Examples, "\n"))
	fmt.Println("The checker caught the broken", broken+".")
	return os.RemoveAll(options.Logs)
}
