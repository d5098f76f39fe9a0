package gate

import (
	"maps"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/rules"
	"github.com/sluice/sluice/internal/snapshot"
)

// Config says where the rules and tables come from.
type Config struct {
	Rules   Feed
	Tables  map[string]Table
	Secrets map[string]string
	Timeout time.Duration // how long a batch is held; 0 is as long as it takes
	Swapped func()        // if set, it is called once a new State is in force
}

// Feed gives the snapshots of the rules or of one table.
type Feed struct {
	Inline []byte                          // the only snapshot, where Open is nil
	Open   func() (snapshot.Source, error) // starts the source
	Cache  snapshot.Cache                  // may be nil
}

// Table is a feed of rows, and the column that they are looked up by.
type Table struct {
	Feed
	Key string
}

// Env gives what the rules may name.
func (c Config) Env() rules.Env {
	return rules.Env{Tables: slices.Sorted(maps.Keys(c.Tables)), Secrets: c.Secrets}
}
