// Package harness drives the Sluice binary and real servers from a test. Whatever goes wrong fails the test,
// and whatever it starts ends with the test.
package harness

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Patience bounds every wait. It is long because it only has to tell a stall from a busy machine.
const Patience = 60 * time.Second

// Env gives the address in a SLUICE_TEST_* variable.
func Env(t testing.TB, name string) string {
	t.Helper()
	value := os.Getenv(name)
	require.NotEmpty(t, value, "%s is unset: set it, or use make test-real", name)
	return value
}

// Unique gives a name that suits a topic, a group, a table and a database.
func Unique() string { return "t" + strings.ToLower(rand.Text()[:9]) }

// Eventually waits for a condition. What names it in the failure.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %s in vain for %s", Patience, what)
		}
	}
}

// File writes a file that lasts as long as the test, and gives its path.
func File(t testing.TB, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func patient(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	t.Cleanup(cancel)
	return ctx
}
