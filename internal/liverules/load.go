package liverules

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/sluice/sluice/internal/liverules/history"
	"github.com/sluice/sluice/internal/rules"
)

// Load gives what a replica would run now, for a command that only looks at the rules: the first snapshot of each
// document, with any change held that a replica would hold. It acks nothing, leaves the cache alone, and passes over a
// document that has neither rows nor a source. Beside the state, it gives one error for each document that is refused.
// That of the rules is a rules.Errors, which for an empty table holds rules.ErrEmpty.
func (c Config) Load(ctx context.Context) (*State, []error) {
	state := &State{Isolation: c.Isolation, Tables: rules.Tables{}}
	var errs []error
	if c.Rules.exists() {
		snapshot, err := c.Rules.first(ctx)
		if err != nil {
			return state, []error{fmt.Errorf("cannot load the rules: %w", err)}
		}
		errs = c.loadRules(ctx, snapshot, state)
	}
	for _, name := range c.Env().Tables {
		if !c.Tables[name].exists() {
			continue
		}
		snapshot, err := c.Tables[name].first(ctx)
		if err != nil {
			return state, append(errs, fmt.Errorf("cannot load the table %s: %w", name, err))
		}
		if table, err := c.Tables[name].loadTable(snapshot); err != nil {
			errs = append(errs, fmt.Errorf("the table %s is refused: %w", name, err))
		} else {
			state.Tables[name] = table
		}
	}
	return state, errs
}

// loadRules reads the history only if a row is broken. Otherwise every change is accepted, whatever was in force.
func (c Config) loadRules(ctx context.Context, snapshot []byte, into *State) (errs []error) {
	var err error
	if c.Rules.Open == nil {
		if into.Rules, err = rules.Compile(snapshot, c.Env()); err != nil {
			return []error{err}
		}
		return nil
	}
	rows, compiled, err := rules.Check(snapshot, c.Env())
	if err != nil {
		return []error{err}
	}
	set := history.Set{}.Next(rows)
	if len(set.Held) > 0 {
		ctx, cancel := context.WithTimeout(ctx, SilentFor)
		defer cancel()
		log, err := c.ReadHistory(ctx)
		if err != nil && !errors.Is(err, ErrNoHistory) && !errors.Is(err, history.ErrRefused) {
			return []error{set.Faults(), fmt.Errorf("cannot tell which rules are in force meanwhile: %w", err)}
		}
		set = log.Head().Next(rows)
	}
	into.Held = set.Held
	switch {
	case len(set.Rules) == 0 && len(set.Held) == 0:
		return []error{rules.Errors{rules.ErrEmpty}}
	case len(set.Rules) == 0:
		return []error{rules.FaultsOf(rows)}
	}
	if into.Rules, err = compile(set, compiled, c.Env()); err != nil {
		return []error{err}
	}
	return nil
}

// compile takes the rules that are at hand, which may be nil, if they are those of the set.
func compile(set history.Set, atHand *rules.Ruleset, env rules.Env) (*rules.Ruleset, error) {
	if atHand != nil && atHand.Version() == set.Version() {
		return atHand, nil
	}
	return rules.Build(set.Rules, set.Withdrawn(), env)
}

// ErrNoHistory is the error of rules that have none.
var ErrNoHistory = errors.New("these rules have no history: only rules from a source have one, in a job with a kafka_txn input or output")

// ReadHistory reads all that the job remembers of these rules.
func (c Config) ReadHistory(ctx context.Context) (log history.Log, err error) {
	if c.OpenJournal == nil {
		return log, ErrNoHistory
	}
	journal := c.OpenJournal()
	defer journal.Close()
	entries, _, err := journal.Read(ctx)
	log.Add(entries...)
	return log, err
}

func (d Document) exists() bool { return d.Open != nil || d.Inline != nil }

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
