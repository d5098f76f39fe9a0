package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"gopkg.in/yaml.v3"

	"github.com/sluice/sluice/tests/checker"
	"github.com/sluice/sluice/tests/process"
	"github.com/sluice/sluice/tests/workload"
)

type fields = workload.Fields

var rateColumn = []column{{"records/s", "%.0f", true}}

// coresPart runs the main workload's rules between stock components that cost next to nothing, on one core and on two.
func coresPart(l *lab) error {
	return l.tabulate(rateColumn,
		row{"Sluice on two cores", "", func() ([]float64, error) { return l.generated(bothCores) }},
		row{"Sluice on one core", "Sluice on two cores", func() ([]float64, error) { return l.generated(contenderCore) }})
}

// generated times the process at two sizes, so that its start cancels out.
func (l *lab) generated(cores string) ([]float64, error) {
	n := *records / 2
	short, errShort := l.generate(cores, n/100)
	long, errLong := l.generate(cores, n/100+n)
	return []float64{float64(n) / (long - short).Seconds()}, errors.Join(errShort, errLong)
}

func (l *lab) generate(cores string, n int) (time.Duration, error) {
	w, path := workload.Events, l.file(".yaml")
	event := 0
	for len(w.Results(event)) != 1 {
		event++
	}
	// The results are dropped, but first the rules' work on one of each batch is compared with what is due.
	verify := fmt.Sprintf(`root = if this != %s { throw("a wrong result: " + content()) }`, w.Results(event)[0].Value())
	err := workload.WriteYAML(path, fields{
		"http": fields{"enabled": false},
		"input": fields{"generate": fields{
			"count": n, "batch_size": 1000, "interval": "", "mapping": fmt.Sprintf("meta kafka_topic = \"events-0\"\nroot = %q", w.Feed.Value(event)),
		}},
		"pipeline": fields{"processors": append(w.Config().Processors,
			fields{"select_parts": fields{"parts": []int{0}}}, fields{"mutation": verify}, fields{"catch": []fields{{"crash": "${! error() }"}}})},
		"output": fields{"drop": fields{}},
	})
	if err != nil {
		return 0, err
	}
	return l.timed(cores, os.DevNull, l.file(".log"), "run", path)
}

// timed runs a Sluice command from one file to another.
func (l *lab) timed(cores, from, to string, args ...string) (time.Duration, error) {
	cmd := process.Pinned(cores, append([]string{l.sluice}, args...)...)
	stdin, err := os.Open(from)
	if err != nil {
		return 0, err
	}
	defer stdin.Close()
	stdout, err := os.Create(to)
	if err != nil {
		return 0, err
	}
	defer stdout.Close()
	var stderr strings.Builder
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = append(os.Environ(), "IN=", "OUT="), stdin, stdout, &stderr
	began := time.Now()
	if err := cmd.Run(); err != nil {
		output, _ := os.ReadFile(to)
		return 0, fmt.Errorf("%s: %w\n%.2000s%.2000s", cmd, err, &stderr, output)
	}
	return time.Since(began), nil
}

// tryPart is `sluice rules try --json` against `sluice blobl`, each on a file of events. Their start is included.
func tryPart(l *lab) error {
	w := workload.Projection
	config := l.file(".yaml")
	var steps []struct{ Mapping string }
	if err := errors.Join(yaml.Unmarshal([]byte(w.Bloblang), &steps),
		workload.WriteYAML(config, fields{"pipeline": fields{"processors": w.Config().Processors}})); err != nil {
		return err
	}
	envelope := func(event []byte) []byte {
		line, _ := json.Marshal(fields{"topic": "events-0", "value": string(event)})
		return line
	}
	result := func(line []byte) []byte {
		var tried struct{ Results []struct{ Value string } }
		if json.Unmarshal(line, &tried) != nil || len(tried.Results) != 1 {
			return nil
		}
		return []byte(tried.Results[0].Value)
	}
	asIs := func(line []byte) []byte { return line }
	return l.tabulate(rateColumn,
		row{"Sluice: rules try", "", func() ([]float64, error) { return l.filter(w, envelope, result, "rules", "try", "--json", config) }},
		row{"Bloblang: blobl", "Sluice: rules try", func() ([]float64, error) { return l.filter(w, asIs, asIs, "blobl", steps[0].Mapping) }})
}

// filter times a command that makes a line of each line, and checks them all.
func (l *lab) filter(w workload.Workload, wrap, unwrap func([]byte) []byte, args ...string) ([]float64, error) {
	n, from, to := *records/40, l.file(".in"), l.file(".out")
	var lines []byte
	for i := range n + 1 { // the stock blobl command may exit before it has printed its last line
		lines = append(append(lines, wrap(w.Feed.Value(i))...), '\n')
	}
	if err := os.WriteFile(from, lines, 0o600); err != nil {
		return nil, err
	}
	took, err := l.timed(contenderCore, from, to, args...)
	if err != nil {
		return nil, err
	}
	results, err := os.Open(to)
	if err != nil {
		return nil, err
	}
	defer results.Close()
	check := checker.New(w, "", n)
	scanner := bufio.NewScanner(results)
	for i := 0; i < n && scanner.Scan(); i++ {
		check.Observe(&kgo.Record{Topic: "out", Value: unwrap(scanner.Bytes())})
	}
	return []float64{float64(n) / took.Seconds()}, check.Finish(nil).Err()
}
