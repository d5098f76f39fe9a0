package rulescmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/configfile"
	"github.com/sluice/sluice/internal/gate"
	"github.com/sluice/sluice/internal/rules"
	"github.com/sluice/sluice/internal/rulespec"
	"github.com/sluice/sluice/internal/snapshot"
)

// closeTime is what a source gets to end its query. One whose snapshot was not acked never finishes closing.
const closeTime = 20 * time.Millisecond

// Loaded is a processor's rules and tables, as their sources have them now.
type Loaded struct {
	Rules  *rules.Ruleset
	Tables rules.Tables
	env    rules.Env
}

// Load reads the first snapshot of a rules processor's rules and of each table. It acks nothing and leaves the cache
// alone. The error has a caret for each bad rule.
func Load(ctx context.Context, processor *configfile.Component) (*Loaded, error) {
	return load(ctx, processor, "")
}

// load takes the rules from file, if one is named. Their source in the config then does not matter.
func load(ctx context.Context, processor *configfile.Component, file string) (*Loaded, error) {
	parse, unneeded := rulespec.Parse, []string{"cache"}
	if file != "" {
		parse, unneeded = rulespec.ParseAllButRules, append(unneeded, "source", "inline")
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	conf, stop, err := processor.Without(unneeded...).Open(slog.New(failOnError{slog.DiscardHandler, fail}))
	if err != nil {
		return nil, err
	}
	defer stop()
	config, err := parse(conf)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", processor, err)
	}

	loaded := &Loaded{env: config.Env(), Tables: rules.Tables{}}
	if file != "" {
		loaded.Rules, err = compileFile(file, loaded.env)
	} else if data, readErr := first(ctx, config.Rules); readErr != nil {
		err = fmt.Errorf("cannot load the rules: %w", readErr)
	} else {
		loaded.Rules, err = compile(data, loaded.env)
	}
	if err != nil {
		return nil, err
	}
	for _, name := range loaded.env.Tables {
		data, err := first(ctx, config.Tables[name].Feed)
		if err != nil {
			return nil, fmt.Errorf("cannot load the table %s: %w", name, err)
		}
		if loaded.Tables[name], err = rules.LoadTable(data, config.Tables[name].Key); err != nil {
			return nil, fmt.Errorf("the table %s is refused: %w", name, err)
		}
	}
	return loaded, nil
}

func first(ctx context.Context, feed gate.Feed) ([]byte, error) {
	if feed.Open == nil {
		return feed.Inline, nil
	}
	source, err := feed.Open()
	if err != nil {
		return nil, cmp.Or(errors.Unwrap(err), err) // without Benthos's path, which is not the one in the config
	}
	defer closeSoon(source)
	data, err := source.Next(ctx)
	switch {
	case err == nil:
		return snapshot.Text(data)
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case errors.Is(err, io.EOF):
		return nil, errors.New("the source ended without a snapshot")
	}
	return nil, err
}

func closeSoon(source snapshot.Source) {
	ctx, cancel := context.WithTimeout(context.Background(), closeTime)
	defer cancel()
	_ = source.Close(ctx)
}

// failOnError ends the wait for a source that logs an error. An input has no other way to report one, and would retry.
type failOnError struct {
	slog.Handler
	fail context.CancelCauseFunc
}

func (h failOnError) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelError
}
func (h failOnError) WithAttrs([]slog.Attr) slog.Handler { return h }
func (h failOnError) WithGroup(string) slog.Handler      { return h }

func (h failOnError) Handle(_ context.Context, line slog.Record) error {
	h.fail(fmt.Errorf("its source logged: %s", strings.TrimSpace(line.Message)))
	return nil
}

func compile(data []byte, env rules.Env) (*rules.Ruleset, error) {
	set, err := rules.Compile(data, env)
	faults, refused := errors.AsType[rules.Errors](err)
	if !refused {
		return set, err
	}
	var text strings.Builder
	for _, fault := range faults {
		text.WriteString(printableLines(fault.Render()) + "\n\n")
	}
	return nil, fmt.Errorf("%sthe rules are refused: %s", &text, count(len(faults), "fault"))
}
