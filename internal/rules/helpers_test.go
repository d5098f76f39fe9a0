package rules_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/rules"
)

type row = map[string]any

var (
	env    = rules.Env{Tables: []string{"cities"}, Secrets: map[string]string{"pepper": "Jefe"}}
	tables = rules.Tables{"cities": must(rules.LoadTable([]byte(`[{"id":"21","name":"上海"},{"id":44,"name":"Zürich"}]`), "id"))}
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// snapshot numbers the rows that have no id.
func snapshot(rows ...row) []byte {
	for i, r := range rows {
		if _, ok := r["id"]; !ok {
			r["id"] = fmt.Sprintf("r%d", i+1)
		}
	}
	return must(json.Marshal(rows))
}

func compile(t testing.TB, rows ...row) *rules.Ruleset {
	t.Helper()
	set, err := rules.Compile(snapshot(rows...), env)
	require.NoError(t, err)
	return set
}

func input(value string) *rules.Input {
	source := &record.Entry{Topic: "events", Partition: 3, Offset: 42, Timestamp: time.UnixMilli(1740844800250), Key: []byte("k"), Value: []byte(value)}
	return &rules.Input{Record: record.From(source), Tables: tables}
}

func tombstone() *rules.Input {
	in := input("")
	in.Record.Value = nil
	return in
}

func apply(set *rules.Ruleset, in *rules.Input) []record.Record {
	return set.NewRunner().Apply(nil, in)
}

func values(results []record.Record) (texts []string) {
	for _, r := range results {
		texts = append(texts, string(r.Value))
	}
	return texts
}

// failure requires that the record failed, and was left as it came.
func failure(t testing.TB, set *rules.Ruleset, in *rules.Input) *rules.Error {
	t.Helper()
	results := apply(set, in)
	require.Len(t, results, 1)
	e, ok := errors.AsType[*rules.Error](results[0].Err)
	require.True(t, ok, "the record did not fail: %s", results[0].Value)
	require.Equal(t, in.Record.Value, results[0].Value)
	return e
}

// evaluate gives an expression's value as JSON, or why it was refused or failed.
func evaluate(expr, this string) (string, *rules.Error) {
	set, err := rules.Compile(snapshot(row{"transform": "[" + expr + "\n]"}), env)
	if err != nil {
		return "", must(as(err))
	}
	result := apply(set, input(this))[0]
	if result.Err != nil {
		return "", must(as(result.Err))
	}
	return string(result.Value[1 : len(result.Value)-1]), nil
}

func as(err error) (*rules.Error, error) {
	if e, ok := errors.AsType[*rules.Error](err); ok {
		return e, nil
	}
	return nil, fmt.Errorf("not a rules.Error: %w", err)
}
