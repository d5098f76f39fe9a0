package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

// A row is one thing to measure. Each run gives a figure for each column of its table.
type row struct {
	name    string
	against string // the row whose figures are divided by this one's
	run     func() ([]float64, error)
}

// A column with a ratio is followed by one that sets each row against another.
type column struct {
	title, format string
	ratio         bool
}

// tabulate runs the rows in turn, round after round, so that a slow minute hits all alike. It prints the medians as Markdown.
func (l *lab) tabulate(columns []column, rows ...row) (err error) {
	rows = slices.DeleteFunc(rows, func(r row) bool { return !l.rows.MatchString(r.name) })
	runs := map[string][][]float64{}
	failed := map[string]bool{}
	for round := 1; round <= *rounds; round++ {
		for _, r := range rows {
			if failed[r.name] || l.ctx.Err() != nil {
				continue
			}
			figures, failure := r.run()
			if failure != nil { // the row gets no figure at all, and the others go on
				err, failed[r.name], runs[r.name] = errors.Join(err, fmt.Errorf("%s: %w", r.name, failure)), true, nil
				continue
			}
			runs[r.name] = append(runs[r.name], figures)
			fmt.Fprintf(os.Stderr, "round %d, %s: %.6g\n", round, r.name, figures)
		}
	}
	titles := []string{""}
	for _, c := range columns {
		titles = append(titles, c.title)
		if c.ratio {
			titles = append(titles, "Sluice ÷ this")
		}
	}
	fmt.Printf("\n| %s |\n|---|%s\n", strings.Join(titles, " | "), strings.Repeat("--:|", len(titles)-1))
	for _, r := range rows {
		if runs[r.name] != nil {
			fmt.Printf("| %s | %s |\n", r.name, strings.Join(cells(columns, runs[r.name], runs[r.against]), " | "))
		}
	}
	return err
}

func cells(columns []column, runs, against [][]float64) (cells []string) {
	for i, c := range columns {
		cells = append(cells, fmt.Sprintf(c.format, median(runs, i)))
		switch {
		case c.ratio && against != nil:
			cells = append(cells, fmt.Sprintf("%.2f", median(against, i)/median(runs, i)))
		case c.ratio:
			cells = append(cells, "")
		}
	}
	return cells
}

func median(runs [][]float64, column int) float64 {
	var figures []float64
	for _, run := range runs {
		figures = append(figures, run[column])
	}
	slices.Sort(figures)
	return (figures[(len(figures)-1)/2] + figures[len(figures)/2]) / 2
}
