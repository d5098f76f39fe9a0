// Package workload holds the jobs of the fault suite and the benchmark. Each makes source record number i from i alone,
// and says in plain Go what must come of it, so a checker needs no copy of what was sent.
//
// Topic names here are suffixes. Rules get the prefixes from the variables IN and OUT.
package workload

import "math/rand/v2"

const (
	// TargetPartitions is the size of every target topic.
	TargetPartitions = 3
	// DeadLetters is the target that takes failed records.
	DeadLetters = "dead"
	// FirstAborted is where the numbers of records begin that are only ever sent in aborted transactions.
	FirstAborted = 900_000_000
	// StampHeader names the snapshot that made a result, where rules set it.
	StampHeader = "snapshot"
)

// A Workload is a feed, rules for it, and the results that are due.
type Workload struct {
	Name     string
	Feed     Feed
	Rules    []Rule
	Tables   map[string]Table
	Isolated bool   // the rules run under `isolation: rule`
	Bloblang string // the same rules as a YAML list of stock processors
	Targets  []string
	Results  func(i int) []Result // those for one topic in the order of their emission
}

// A Result is a record that is due. Its value is made only when asked for.
type Result struct {
	Topic string
	Key   string // "" for none
	Value func() []byte
}

// A Rule is a row of the rules table.
type Rule struct {
	ID            string `yaml:"id"`
	SourceTopic   string `yaml:"source_topic,omitempty"`
	Explode       string `yaml:"explode,omitempty"`
	Filter        string `yaml:"filter,omitempty"`
	Transform     string `yaml:"transform,omitempty"`
	TargetTopic   string `yaml:"target_topic,omitempty"`
	TargetKey     string `yaml:"target_key,omitempty"`
	TargetHeaders string `yaml:"target_headers,omitempty"`
	Priority      int    `yaml:"priority,omitempty"`
	Stop          bool   `yaml:"stop,omitempty"`
}

// A Table is what lookup reads.
type Table struct {
	Key  string           `yaml:"key"`
	Rows []map[string]any `yaml:"inline"`
}

// Prefixed puts a prefix before each name.
func Prefixed(prefix string, names []string) (whole []string) {
	for _, name := range names {
		whole = append(whole, prefix+name)
	}
	return whole
}

// dice gives the same numbers each time for one record.
func dice(i int) *rand.Rand { return rand.New(rand.NewPCG(uint64(i), 7)) }

func oneOf(r *rand.Rand, choices ...string) string { return choices[r.IntN(len(choices))] }
