// Package servers fetches real servers and runs them on loopback: Kafka from Maven Central, databases from conda-forge.
// MariaDB and PgBouncer, which conda-forge lacks, must be installed.
package servers

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// Cached gives the cache's folder of that name, which fill fills the first time that any process asks for it.
func Cached(name string, fill func(dir string) error) (string, error) {
	root, err := cacheRoot()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(root, name)
	lock, err := os.Create(dir + ".lock")
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}
	complete := filepath.Join(dir, "complete")
	if _, err := os.Stat(complete); err == nil {
		return dir, nil
	}
	fmt.Fprintln(os.Stderr, "fetching", dir)
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	if err := fill(dir); err != nil {
		return "", fmt.Errorf("fetching %s: %w", name, err)
	}
	return dir, os.WriteFile(complete, nil, 0o644)
}

func cacheRoot() (string, error) {
	base, err := os.UserCacheDir()
	if os.Geteuid() == 0 && os.Getenv("XDG_CACHE_HOME") == "" { // PostgreSQL refuses to run as root, and no other user can enter root's home
		base, err = "/var/cache", nil
	}
	if err != nil {
		return "", err
	}
	root := filepath.Join(base, "sluice-test")
	return root, os.MkdirAll(root, 0o755)
}

// Maven copies the libraries that a pom names to dir/libs.
func Maven(dir string, pom []byte, flags ...string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	file := filepath.Join(dir, "pom.xml")
	if err := os.WriteFile(file, pom, 0o644); err != nil {
		return err
	}
	return Run(exec.Command("mvn", append([]string{"-B", "-q", "-f", file, "-DoutputDirectory=" + filepath.Join(dir, "libs"),
		"org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies"}, flags...)...))
}

// Run runs a command to its end. Its output shows only in an error.
func Run(cmd *exec.Cmd) error {
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return nil
}
