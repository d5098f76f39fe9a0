package cli

import (
	"runtime"
	"runtime/metrics"
	"strings"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/urfave/cli/v2"

	"github.com/sluice/sluice/internal/job"
)

func TestEveryComponentHasOneSafetyDecision(t *testing.T) {
	var decided, registered []string
	for _, decision := range job.Decisions() {
		for _, name := range decision.Names {
			decided = append(decided, string(decision.Kind)+" "+name)
		}
	}
	collect := func(kind job.Kind) func(string, *service.ConfigView) {
		return func(name string, _ *service.ConfigView) { registered = append(registered, string(kind)+" "+name) }
	}
	env := service.GlobalEnvironment()
	env.WalkInputs(collect(job.InputKind))
	env.WalkBuffers(collect(job.BufferKind))
	env.WalkProcessors(collect(job.ProcessorKind))
	env.WalkOutputs(collect(job.OutputKind))
	assert.ElementsMatch(t, registered, decided)
}

func TestFlagsMayFollowArguments(t *testing.T) {
	commands := []*cli.Command{{Name: "rules", Subcommands: []*cli.Command{
		{Name: "try", Flags: []cli.Flag{&cli.BoolFlag{Name: "json"}, &cli.StringFlag{Name: "topic", Aliases: []string{"t"}}}},
	}}}
	for given, want := range map[string]string{
		"sluice rules try a --json b -t x":   "sluice rules try --json -t x -- a b",
		"sluice rules try --topic=x a - -5":  "sluice rules try --topic=x -- a - -5",
		"sluice rules try a -- --json":       "sluice rules try -- a --json",
		"sluice rules try a --topic":         "sluice rules try --topic",
		"sluice rules --help":                "sluice rules --help",
		"sluice run a --chilled":             "sluice run a --chilled",
		"sluice -e dev.env rules try a -t x": "sluice -e dev.env rules try -t x -- a",
	} {
		assert.Equal(t, want, strings.Join(flagsFirst(commands, strings.Fields(given)), " "))
	}
}

func TestTheHeapGoalFollowsTheLiveHeap(t *testing.T) {
	t.Setenv("GOGC", "")
	t.Setenv("GOMEMLIMIT", "")
	tuneGC()
	var table []byte // It has no pointers, and so must not count.
	paced := func() bool {
		runtime.GC()
		samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/heap/goal:bytes"}}
		metrics.Read(samples)
		live, goal := float64(samples[0].Value.Uint64()), float64(samples[1].Value.Uint64())
		want := 56<<20 + (live-float64(len(ballast)<<20+len(table)))/2
		return goal-live > want*0.7 && goal-live < want*1.3
	}
	assert.Eventually(t, paced, time.Minute, 10*time.Millisecond, "with a small heap")
	pointers := make([]*byte, 25<<20)
	assert.Eventually(t, paced, time.Minute, 10*time.Millisecond, "with a large one")
	runtime.KeepAlive(pointers)
	table = make([]byte, 200<<20)
	assert.Eventually(t, paced, time.Minute, 10*time.Millisecond, "with a large table")
}
