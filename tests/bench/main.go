// Bench runs Sluice and its peers in turn on one real broker, checks every result, and prints medians and ratios.
// It needs Linux and two cores: the broker and this program have the first, and the contender has the second.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"
)

var (
	chosen  = flag.String("parts", "main", "all, or some of "+strings.Join(partNames(), ","))
	only    = flag.String("only", "", "only the rows whose name matches this pattern")
	rounds  = flag.Int("rounds", 3, "runs of each row, whose median is shown")
	records = flag.Int("n", 4_000_000, "records in the main backlog; the other backlogs are in proportion")
	window  = flag.Duration("window", 6*time.Second, "how long Go contenders drain a backlog; those on a JVM drain it all")
	flow    = flag.Duration("flow", 15*time.Second, "how long records flow for a latency figure")
	profile = flag.String("profile", "", "a folder for a CPU profile of each of Sluice's throughput rows")
	blocked = flag.Duration("blocked", 2*time.Minute, "how long the output is blocked")
)

// A part is one table.
type part struct {
	name string
	run  func(*lab) error
}

var parts = []part{
	{"main", mainPart}, {"ceiling", ceilingPart}, {"jobs", jobsPart}, {"shapes", shapesPart}, {"poll", pollPart}, {"try", tryPart},
	{"scale", scalePart}, {"cores", coresPart}, {"latency", latencyPart}, {"recovery", recoveryPart}, {"blocked", blockedPart},
	{"console", consolePart}, {"isolation", isolationPart},
}

func partNames() (names []string) {
	for _, p := range parts {
		names = append(names, p.name)
	}
	return names
}

func main() {
	flag.Parse()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	names := strings.Split(*chosen, ",")
	if *chosen == "all" {
		names = partNames()
	}
	for _, name := range names {
		if !slices.Contains(partNames(), name) {
			return fmt.Errorf("no part is called %q: choose from %v", name, partNames())
		}
	}
	ctx, cancel := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer cancel()
	l := &lab{ctx: ctx}
	if l.rows, err = regexp.Compile(*only); err != nil {
		return err
	}
	defer l.close()
	if err := l.open(); err != nil {
		return err
	}
	var failed []string
	for _, name := range names {
		began := time.Now()
		fmt.Printf("\n## %s\n", name)
		if err := parts[slices.Index(partNames(), name)].run(l); err != nil { // the other parts still have their worth
			fmt.Println("FAILED:", err)
			failed = append(failed, name)
		}
		fmt.Printf("\n(%s)\n", time.Since(began).Round(time.Second))
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	if failed != nil {
		return fmt.Errorf("these parts failed: %v", failed)
	}
	return nil
}
