//go:build real

package e2e

import (
	"context"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/tests/harness"
)

// kcat reads a topic's committed records with a client that shares no code with Sluice's.
func kcat(t *testing.T, brokers, topic, format string) []string {
	lines := runKcat(t, "-b", brokers, "-C", "-t", topic, "-e", "-q", "-X", "isolation.level=read_committed", "-f", format)
	return strings.Split(strings.TrimSuffix(lines, "\n"), "\n")
}

func runKcat(t *testing.T, args ...string) string {
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	output, err := exec.CommandContext(ctx, "kcat", args...).Output()
	require.NoError(t, err, "kcat %v", args)
	return string(output)
}
