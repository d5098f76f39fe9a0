// Package liverules keeps the rules and their tables in force while they change. It loads each as snapshots from its
// source, holds records at a gate until all have loaded, swaps in each good snapshot whole, and counts what the rules do.
package liverules

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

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
}

// Document is the rules, or one table. Each version of it is a snapshot: a JSON array of all its rows.
type Document struct {
	Inline []byte                 // the only snapshot, where Open is nil
	Open   func() (Source, error) // starts the source of its snapshots
	Cache  Cache                  // may be nil
	Key    string                 // the column by which the rows of a table are looked up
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

func (c Config) env() rules.Env {
	return rules.Env{Tables: slices.Sorted(maps.Keys(c.Tables)), Secrets: c.Secrets}
}

// State is the rules and tables that are in force at one moment. It never changes.
type State struct {
	Rules  *rules.Ruleset
	Tables rules.Tables
	Open   bool // the rules and every table have loaded

	replaced chan struct{} // closed once there is a newer state
}

// compiled is a good snapshot of one document.
type compiled struct {
	version string // empty where a hash of the snapshot's bytes serves
	rows    int
	putInto func(*State)
}

// namedDocument is a Document with the way to compile its snapshots.
type namedDocument struct {
	Document
	name    string // "rules" or "table users", in logs and metrics
	compile func(snapshot []byte) (compiled, error)
}

// documents lists the rules, and then each table by name.
func (c Config) documents() []namedDocument {
	env := c.env()
	all := []namedDocument{{c.Rules, "rules", func(snapshot []byte) (compiled, error) {
		set, err := rules.Compile(snapshot, env)
		if err != nil {
			return compiled{}, err
		}
		return compiled{set.Version(), len(set.Rules()), func(s *State) { s.Rules = set }}, nil
	}}}
	for _, name := range env.Tables {
		all = append(all, namedDocument{c.Tables[name], "table " + name, func(snapshot []byte) (compiled, error) {
			table, err := rules.LoadTable(snapshot, c.Tables[name].Key)
			if err != nil {
				return compiled{}, err
			}
			return compiled{"", table.Len(), func(s *State) { s.Tables[name] = table }}, nil
		}})
	}
	return all
}

// Load compiles the first snapshot of each document, for a command that only looks at the rules. It acks nothing,
// leaves the cache alone, and passes over a document that has neither rows nor a source. Beside the state, it gives
// one error for each document that is refused, and that of the rules is a rules.Errors.
func (c Config) Load(ctx context.Context) (*State, []error) {
	state := &State{Tables: rules.Tables{}}
	var errs []error
	for i, document := range c.documents() {
		if document.Open == nil && document.Inline == nil {
			continue
		}
		snapshot, err := document.first(ctx)
		if err != nil {
			return state, append(errs, fmt.Errorf("cannot load the %s: %w", document.name, err))
		}
		switch good, err := document.compile(snapshot); {
		case err == nil:
			good.putInto(state)
		case i == 0:
			errs = append(errs, err)
		default:
			errs = append(errs, fmt.Errorf("the %s is refused: %w", document.name, err))
		}
	}
	return state, errs
}

func (d Document) first(ctx context.Context) ([]byte, error) {
	if d.Open == nil {
		return d.Inline, nil
	}
	source, err := d.Open()
	if err != nil {
		return nil, err
	}
	defer func() { // The source gets a moment to end its query. With its snapshot not acked, it never finishes closing.
		ctx, cancel := context.WithTimeout(context.Background(), 20*time.Millisecond)
		defer cancel()
		_ = source.Close(ctx)
	}()
	snapshot, err := source.Next(ctx)
	switch {
	case err == nil:
		return asUTF8(snapshot)
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case errors.Is(err, io.EOF):
		return nil, errors.New("the source ended without a snapshot")
	}
	return nil, err
}
