package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/sluice/sluice/tests/process"
)

var unsafeInName = regexp.MustCompile(`\W+`)

// profiled has a Sluice contender write a CPU profile, taken from 2 s after its start, to the folder of -profile.
func profiled(c contender, name string, length time.Duration) contender {
	command := c.command
	c.command = func() ([]string, error) {
		words, err := command()
		if err != nil {
			return nil, err
		}
		port, err := process.ReservePort()
		if err != nil {
			return nil, err
		}
		address := port.Addr()
		time.AfterFunc(2*time.Second, func() {
			defer port.Release()
			url := fmt.Sprintf("http://%s/debug/pprof/profile?seconds=%d", address, max(1, int(length.Seconds())-2))
			if err := download(url, filepath.Join(*profile, unsafeInName.ReplaceAllString(name, "-")+".pprof")); err != nil {
				fmt.Fprintf(os.Stderr, "no profile of %s: %v\n", name, err)
			}
		})
		return slices.Insert(words, 2, "--set=http.enabled=true", "--set=http.debug_endpoints=true", "--set=http.address="+address), nil
	}
	return c
}

func download(url, path string) error {
	response, err := http.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	return os.WriteFile(path, body, 0o644)
}
