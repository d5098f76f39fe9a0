package rules_test

import (
	"flag"
	"os"
	"testing"

	"github.com/expr-lang/expr/builtin"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/rules/funcs"
)

var update = flag.Bool("update", false, "rewrite docs/functions.md and the expected messages")

// golden compares text with a file, or rewrites the file under -update.
func golden(t *testing.T, file, text string) {
	t.Helper()
	if *update {
		require.NoError(t, os.WriteFile(file, []byte(text), 0o644))
	}
	assert.Equal(t, string(must(os.ReadFile(file))), text, "if the change is meant: go test ./internal/rules -update")
}

func TestFunctionReference(t *testing.T) {
	golden(t, "../../docs/functions.md", funcs.Reference())
}

func TestEveryExampleHolds(t *testing.T) {
	for _, family := range funcs.Families {
		for _, f := range family.Funcs {
			require.NotEmpty(t, f.Doc, f.Name)
			require.NotEmpty(t, f.Examples, f.Name)
			for _, example := range f.Examples {
				require.Contains(t, example.Expr, f.Name+"(")
				checkExample(t, example)
			}
		}
	}
}

func checkExample(t *testing.T, e funcs.Example) {
	switch e.Want {
	case "no record":
		assert.Empty(t, apply(compile(t, row{"transform": e.Expr}), input(e.This)), e.Expr)
	case "a tombstone":
		assert.Nil(t, apply(compile(t, row{"transform": e.Expr}), input(e.This))[0].Value, e.Expr)
	case "":
		if _, err := evaluate(e.Expr, e.This); assert.NotNil(t, err, e.Expr) {
			assert.Equal(t, e.Err, err.Cause, e.Expr)
		}
	default:
		got, err := evaluate(e.Expr, e.This)
		assert.Nil(t, err, e.Expr)
		assert.Equal(t, e.Want, got, e.Expr)
	}
}

// A new release of expr may add a builtin, which its parser would then accept.
func TestEveryBuiltinOfExprIsDeclared(t *testing.T) {
	for _, name := range builtin.Names {
		assert.NotNil(t, funcs.Functions[name], name)
	}
}
