package process

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

// Root gives the folder of the Sluice module.
var Root = sync.OnceValues(func() (string, error) {
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	return filepath.Dir(strings.TrimSpace(string(goMod))), err
})

// Sluice gives the binary under test: the one that SLUICE_TEST_BINARY names, or else a fresh bin/sluice.
var Sluice = sync.OnceValues(func() (string, error) {
	if given := os.Getenv("SLUICE_TEST_BINARY"); given != "" {
		return given, nil
	}
	root, err := Root()
	if err != nil {
		return "", err
	}
	binary := filepath.Join(root, "bin", "sluice")
	return binary, Build(binary)
})

// Build compiles Sluice to the given path, with more flags for go build.
func Build(binary string, flags ...string) error {
	root, err := Root()
	if err != nil {
		return err
	}
	build := append([]string{"build", "-C", root, "-buildvcs=false", "-o", binary}, flags...)
	if output, err := exec.Command("go", append(build, "./cmd/sluice")...).CombinedOutput(); err != nil {
		return fmt.Errorf("building sluice: %w\n%s", err, output)
	}
	return nil
}
