package rules

import (
	"slices"

	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/row"
)

// Row is one row of a snapshot, with all the faults that can be seen without a record.
type Row struct {
	row.Row
	Tables []string // those that it looks rows up in
}

// ErrEmpty is the fault of a snapshot with no rule.
var ErrEmpty = fault.New(fault.Rule, "the snapshot holds no rule").Hinted("to drop every record, keep a rule and disable it")

// Check judges each row of a snapshot by itself, and gives the rows in the order in which they run. If none has a fault,
// it also gives them compiled. It fails, with an Errors, only if the snapshot is no list of rows.
func Check(snapshot []byte, env Env) ([]Row, *Ruleset, error) {
	read, malformed := row.Read(snapshot)
	if malformed != nil {
		return nil, nil, Errors{malformed}
	}
	rows, all := make([]Row, len(read)), make([]Rule, len(read))
	for i := range read {
		rows[i].Row, all[i] = read[i], read[i].Rule
	}
	set := build(all, nil, env, func(r *rule, faults Errors) {
		if checked := &rows[r.number]; r.ID != "" { // Otherwise its faults could not say whose they are.
			checked.Faults, checked.Tables = append(checked.Faults, faults...), r.tablesRead()
		}
	})
	if slices.ContainsFunc(rows, func(r Row) bool { return len(r.Faults) > 0 }) {
		set = nil
	}
	return rows, set, nil
}

// FaultsOf lists the faults of some rows. One that is of no single cell, such as an unknown column, is listed once.
func FaultsOf(rows []Row) (faults Errors) {
	listed := map[string]bool{}
	for i := range rows {
		for _, e := range rows[i].Faults {
			if ofNoCell := e.Column == "" || e.Column == "id" && e.Rule != ""; !ofNoCell || !listed[e.Cause] {
				listed[e.Cause], faults = true, append(faults, e)
			}
		}
	}
	return faults
}

// Compare gives the order in which rules run.
func Compare(a, b Rule) int { return row.Compare(a, b) }
