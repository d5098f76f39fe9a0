// Package liverules keeps the rules and their tables in force while they change. It loads each as snapshots from its
// source, holds records at a gate until all have loaded, swaps in each accepted change whole, and counts what the rules do.
package liverules

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/liverules/history"
	"github.com/sluice/sluice/internal/rules"
)

// Config says where the rules and the tables come from.
type Config struct {
	Label   string
	Rules   Document
	Tables  map[string]Document
	Secrets map[string]string
	Timeout time.Duration // how long the gate holds a batch; 0 is as long as it takes

	Isolation rules.Isolation
	Ledger    *Ledger // may be nil

	// OpenJournal gives the place where the job keeps the history of these rules. It is nil if there is none.
	OpenJournal func() history.Journal
	// Observer says that this is no replica but a command, which follows the history and never adds to it.
	Observer bool
}

// Document is the rules, or one table. Each version of it is a snapshot: a JSON array of all its rows.
type Document struct {
	Inline []byte                 // the only snapshot, where Open is nil
	Open   func() (Source, error) // starts the source of its snapshots
	Cache  Cache                  // may be nil

	// These are for a table.
	Key        string        // the column by which its rows are looked up
	MinRows    int           // a snapshot with fewer is refused
	ShrinkWait time.Duration // how long one that has lost more than half of the rows must stay unchanged
}

// StandInSecret takes the place of a secret's value where the real one is not known, or must not be used.
const StandInSecret = "stand-in"

// WithoutSecrets gives the config with StandInSecret as the value of every secret.
func (c Config) WithoutSecrets() Config {
	c.Secrets = maps.Clone(c.Secrets)
	for name := range c.Secrets {
		c.Secrets[name] = StandInSecret
	}
	return c
}

// Env gives the tables and secrets that the rules may name.
func (c Config) Env() rules.Env {
	return rules.Env{Tables: slices.Sorted(maps.Keys(c.Tables)), Secrets: c.Secrets}
}

// State is the rules and tables that are in force at one moment. It never changes.
type State struct {
	Rules  *rules.Ruleset
	Tables rules.Tables
	Open   bool             // the rules and every table have loaded
	Held   []history.Change // the changes that the rules' source has, and that are not in force

	Isolation rules.Isolation // set by Config.Load, for a command that applies the rules itself

	sequence uint64        // rises with each change of Rules
	replaced chan struct{} // closed once there is a newer state
}

// loadTable indexes a snapshot of a table.
func (d Document) loadTable(snapshot []byte) (*rules.Table, error) {
	table, err := rules.LoadTable(snapshot, d.Key)
	if err == nil && table.Len() < d.MinRows {
		return nil, fmt.Errorf("it has %d rows, and min_rows is %d", table.Len(), d.MinRows)
	}
	return table, err
}
