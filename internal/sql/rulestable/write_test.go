package rulestable_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/poll/polltest"
	"github.com/sluice/sluice/internal/poll/sqlsource"
	"github.com/sluice/sluice/internal/rules"
	"github.com/sluice/sluice/internal/sql/rulestable"
)

func createTable(db *polltest.Database) {
	db.Exec("CREATE TABLE rules (id VARCHAR(9) PRIMARY KEY, filter TEXT)", "INSERT INTO rules VALUES ('a', 'old'), ('b', 'old')")
}

// open gives the table, with changes that alter the rule a and add the rule c.
func open(t *testing.T, db *polltest.Database) (*rulestable.Table, []rulestable.Change) {
	source, err := rulestable.NewSource(sqlsource.Config{Driver: db.Driver, DSN: db.DSN, Query: "SELECT * FROM rules"})
	require.NoError(t, err)
	t.Cleanup(source.Close)
	table, err := source.Open(t.Context(), "rules", nil)
	require.NoError(t, err)
	var changes []rulestable.Change
	for _, after := range rulestable.RowsOf([]rules.Rule{{ID: "c", Filter: "ours", Enabled: true}, {ID: "a", Filter: "ours", Enabled: true}}) {
		before, _ := table.Find(after.ID)
		changes = append(changes, rulestable.Change{ID: after.ID, Before: before, After: after})
	}
	return table, changes
}

func approve([]*rulestable.Row) error { return nil }

const countOurs = "SELECT count(*) FROM rules WHERE filter = 'ours'"

func TestARowThatChangesAfterItWasReadIsNotOverwritten(t *testing.T) {
	for _, theirs := range []string{"UPDATE rules SET filter = 'theirs' WHERE id = 'a'", "DELETE FROM rules WHERE id = 'a'", "INSERT INTO rules VALUES ('c', 'theirs')"} {
		db := polltest.SQLite(t)
		createTable(db)
		table, changes := open(t, db)
		db.Exec(theirs)
		require.ErrorContains(t, table.Write(t.Context(), changes, approve), "changed in main.rules while this command ran")
		require.Zero(t, db.Count(countOurs))
	}
}
