package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/sluice/sluice/tests/servers"
	"github.com/sluice/sluice/tests/workload"
)

// pollPart takes a MySQL table to Kafka exactly once, through a rule and through Bloblang.
func pollPart(l *lab) error {
	if err := pinSelf(rigCore); err != nil { // MySQL inherits it
		return err
	}
	mysql, dsn, err := servers.MySQL.Start()
	if err != nil {
		return err
	}
	defer mysql.Close()
	n, w := *records/4, workload.Rows
	db, err := workload.CreateRulesTable(dsn+"?cte_max_recursion_depth=4000000000", "bench", "", "")
	if err != nil {
		return err
	}
	defer db.Close()
	if _, err := db.Exec(fmt.Sprintf(workload.RowsTable, n)); err != nil {
		return err
	}
	config := w.Config()
	config.Poll = fields{
		"driver": "mysql", "dsn": db.DSN, "query": "SELECT * FROM events",
		"cursor": fields{"columns": []string{"seq"}, "commit_with": workload.OutputLabel},
	}
	return l.tabulate(throughputColumns,
		row{"sql_poll: Sluice", "", func() ([]float64, error) { return l.poll(w, l.configured("", config), n) }},
		row{"sql_poll: Bloblang", "sql_poll: Sluice", func() ([]float64, error) { return l.poll(w, l.inBloblang(w, config), n) }})
}

func (l *lab) poll(w workload.Workload, c contender, n int) ([]float64, error) {
	t, err := l.begin(w, c, "")
	if err != nil {
		return nil, err
	}
	defer t.end()
	p, err := t.start(0)
	if err != nil {
		return nil, err
	}
	// A poll commits no offsets, so its progress is read off the target, where a few transaction markers count too.
	samples, err := t.follow(p, func() (int, error) { return t.client.Stored(t.ctx, t.targets()...) }, n, time.Hour)
	if err != nil {
		return nil, err
	}
	figures, err := rates(samples, n, 0.15)
	time.Sleep(time.Second) // for the rows that those markers stood in for
	return append(figures, p.PeakMiB()), errors.Join(err, t.check(n, nil))
}
