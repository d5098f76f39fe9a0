package main

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/sluice/sluice/tests/workload"
)

var throughputColumns = []column{{"records/s", "%.0f", true}, {"records/CPU-s", "%.0f", true}, {"peak MiB", "%.0f", false}}

// A race is a backlog to drain.
type race struct {
	job    workload.Workload
	n      int
	codec  string        // of the backlog; lz4 if empty
	window time.Duration // after which a Go contender is stopped; never if zero
}

// row measures a contender in a race.
func (l *lab) row(r race, c contender, name, against string) row {
	return row{name, against, func() ([]float64, error) {
		if !l.warm { // the broker's compiler needs a run that does not count
			l.warm = true
			if _, err := l.throughput(r, c); err != nil {
				return nil, err
			}
		}
		return l.throughput(r, c)
	}}
}

// versus gives a row for Sluice and one for each rival.
func (l *lab) versus(r race, label string, sluice contender, rivals ...contender) []row {
	if *profile != "" {
		sluice = profiled(sluice, label+sluice.name, r.window)
	}
	rows := []row{l.row(r, sluice, label+sluice.name, "")}
	for _, rival := range rivals {
		rows = append(rows, l.row(r, rival, label+rival.name, rows[0].name))
	}
	return rows
}

func (l *lab) throughput(r race, c contender) ([]float64, error) {
	in, err := l.backlog(r.job.Feed, r.n, cmp.Or(r.codec, "lz4"))
	if err != nil {
		return nil, err
	}
	t, err := l.begin(r.job, c, in)
	if err != nil {
		return nil, err
	}
	defer t.end()
	p, err := t.start(0)
	if err != nil {
		return nil, err
	}
	limit, warmUp := cmp.Or(r.window, time.Hour), 0.15
	if c.jvm {
		limit, warmUp = time.Hour, 0.4
	}
	samples, err := t.follow(p, t.committed, r.n, limit)
	if err != nil {
		return nil, err
	}
	figures, err := rates(samples, r.n, warmUp)
	if err != nil {
		return nil, err
	}
	figures = append(figures, p.PeakMiB())
	if c.jvm {
		return figures, t.check(r.n, nil)
	}
	return figures, t.checkCommitted(p, r.n)
}

// rates gives records a second, by the clock and by CPU time. It measures from commit to commit, leaves out the given
// fraction as warm-up, and leaves out a commit that ends the backlog, since the contender was idle before it.
func rates(samples []sample, n int, warmUp float64) ([]float64, error) {
	warm := int(warmUp * float64(samples[len(samples)-1].done))
	samples = slices.DeleteFunc(samples, func(s sample) bool { return s.done < warm || s.done >= n })
	if len(samples) < 2 {
		return nil, errors.New("the backlog was gone in too few commits to measure: raise -n")
	}
	from, to := samples[0], samples[len(samples)-1]
	done := float64(to.done - from.done)
	return []float64{done / to.at.Sub(from.at).Seconds(), done / (to.cpu - from.cpu).Seconds()}, nil
}
