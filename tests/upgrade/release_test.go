//go:build real

package upgrade

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/tests/harness"
	"github.com/sluice/sluice/tests/process"
	"github.com/sluice/sluice/tests/servers"
)

// firstRelease is the commit that defines version 1 of every stored format.
const firstRelease = "95e1a2b"

// release is an earlier Sluice: its files, and the variable with which a command runs its binary.
type release struct{ dir, binary string }

// build takes a commit from the repository's history, once for each machine.
func build(t *testing.T, commit string) release {
	root, err := process.Root()
	require.NoError(t, err)
	dir, err := servers.Cached("sluice-"+commit, func(dir string) error {
		archive := filepath.Join(t.TempDir(), "release.tar")
		for _, step := range [][]string{
			{"git", "-C", root, "archive", "--output", archive, commit},
			{"mkdir", "-p", dir},
			{"tar", "-xf", archive, "-C", dir},
			{"go", "build", "-C", dir, "-buildvcs=false", "-o", "sluice", "./cmd/sluice"},
		} {
			if err := servers.Run(exec.Command(step[0], step[1:]...)); err != nil {
				return err
			}
		}
		return nil
	})
	require.NoError(t, err, "this test needs the repository's history")
	return release{dir, harness.BinaryVariable + "=" + filepath.Join(dir, "sluice")}
}

func (r release) read(t *testing.T, path string) string {
	text, err := os.ReadFile(filepath.Join(r.dir, path))
	require.NoError(t, err)
	return string(text)
}

// succeed runs a command, and gives its output.
func succeed(t *testing.T, args []string, env ...string) string {
	t.Helper()
	output, code := harness.Command(t, args, env...)
	require.Zero(t, code, output)
	return output
}
