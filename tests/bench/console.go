package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/sluice/sluice/tests/process"
	"github.com/sluice/sluice/tests/workload"
)

// consolePart is the cost of being watched: metrics, a scraper and an open console, against none of them.
func consolePart(l *lab) error {
	metrics, err := process.ReservePort()
	if err != nil {
		return err
	}
	defer metrics.Release()
	console, err := process.ReservePort()
	if err != nil {
		return err
	}
	defer console.Release()

	var rows []row
	for _, w := range []workload.Workload{workload.Events, workload.ManyTargets(500)} {
		pair := l.versus(race{job: w, n: *records, window: *window}, w.Name+": ",
			l.withSettings("watched", w.Config(), "http.enabled=true", "http.address="+metrics.Addr(), "console.address="+console.Addr()),
			l.withSettings("no metrics, no console", w.Config(), "metrics.type=none"))
		// The page asks as often; Prometheus scrapes far less often.
		pair[0] = l.visited(pair[0], 2*time.Second, console.Addr()+"/api/state", console.Addr()+"/api/history", metrics.Addr()+"/metrics")
		rows = append(rows, pair...)
	}
	return l.tabulate(throughputColumns, rows...)
}

func (l *lab) withSettings(name string, config workload.Config, settings ...string) contender {
	return contender{name: name, command: func() ([]string, error) {
		path, command := l.file(".yaml"), []string{l.sluice, "run"}
		for _, setting := range settings {
			command = append(command, "--set", setting)
		}
		return append(command, path), config.Write(path)
	}}
}

// visited fetches pages while a row runs, and fails it if they were never served.
func (l *lab) visited(r row, every time.Duration, pages ...string) row {
	run := r.run
	r.run = func() ([]float64, error) {
		ctx, cancel := context.WithCancel(l.ctx)
		visits := make(chan int)
		go func() {
			served := 0
			for tick := time.Tick(every); ctx.Err() == nil; <-tick {
				if fetch(pages) == nil {
					served++
				}
			}
			visits <- served
		}()
		figures, err := run()
		cancel()
		if <-visits == 0 && err == nil {
			err = errors.New("it never served the console and the metrics: raise -n")
		}
		return figures, err
	}
	return r
}

func fetch(pages []string) error {
	for _, page := range pages {
		response, err := http.Get("http://" + page)
		if err != nil {
			return err
		}
		_, _ = io.Copy(io.Discard, response.Body)
		response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("%s: %s", page, response.Status)
		}
	}
	return nil
}
