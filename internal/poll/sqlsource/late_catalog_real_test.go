//go:build real

package sqlsource_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sluice/sluice/internal/poll/cursor"
	"github.com/sluice/sluice/internal/poll/polltest"
	"github.com/sluice/sluice/internal/poll/sqlsource"
)

func TestASequenceThatGivesIdsOutOfOrderIsRefused(t *testing.T) {
	t.Parallel()
	db := polltest.Postgres(t)
	db.Exec("CREATE SEQUENCE cached CACHE 20",
		`CREATE TABLE "By default" ("Id" BIGINT DEFAULT nextval('cached'), at TIMESTAMPTZ DEFAULT now())`,
		`CREATE VIEW renamed AS SELECT "Id" AS id FROM "By default" "An alias"`,
		"CREATE TABLE own (id INT GENERATED ALWAYS AS IDENTITY (CACHE 5), n INT) PARTITION BY LIST (n)",
		"CREATE TABLE own1 PARTITION OF own FOR VALUES IN (1)", "CREATE TABLE own2 PARTITION OF own DEFAULT",
		"CREATE TABLE falling (id INT GENERATED ALWAYS AS IDENTITY (INCREMENT -1))",
		"CREATE TABLE t (id SERIAL, own_id INT)")
	for text, why := range map[string]string{
		`SELECT "Id" AS id FROM "By default"`:                         "ALTER SEQUENCE cached CACHE 1",
		"SELECT * FROM renamed":                                       "ALTER SEQUENCE cached CACHE 1",
		"SELECT * FROM own":                                           "ALTER SEQUENCE own_id_seq CACHE 1",
		"SELECT own.id FROM t JOIN own ON own.id = own_id":            "ALTER SEQUENCE own_id_seq CACHE 1",
		"WITH o AS MATERIALIZED (SELECT * FROM own) SELECT id FROM o": "ALTER SEQUENCE own_id_seq CACHE 1",
		"SELECT * FROM falling":                                       "counts down",
	} {
		t.Run(text, func(t *testing.T) { assertUnsafe(t, hasty(t, db, text, "id"), why) })
	}
	assert.Empty(t, read(t, hasty(t, db, `SELECT * FROM "By default"`, "at", "Id")), "the id only breaks ties")
	assert.Empty(t, read(t, hasty(t, db, "SELECT t.id FROM t JOIN own ON own.id = own_id", "id")), "the id is another table's")
	withArgument := sqlsource.NewIncremental(query(t, db, "SELECT * FROM own WHERE n = $1", 1), cursor.Columns{"id"}, nil)
	assertUnsafe(t, withArgument, "own_id_seq")
}

func TestATableThatIsWrittenElsewhereIsRefused(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		why     string
		prepare func(*testing.T, *polltest.Database)
	}{
		"subscribed": {"a subscription", func(t *testing.T, db *polltest.Database) {
			publisher := polltest.Postgres(t)
			publisher.Exec("CREATE TABLE copied (id INT)", "CREATE PUBLICATION p FOR ALL TABLES")
			db.Exec("CREATE TABLE copied AS SELECT 1 AS id",
				fmt.Sprintf("CREATE SUBSCRIPTION s CONNECTION '%s' PUBLICATION p WITH (enabled = false, create_slot = false, slot_name = NONE)", publisher.DSN))
			t.Cleanup(func() { db.Exec("DROP SUBSCRIPTION s") })
		}},
		"materialized": {"a materialized view", func(_ *testing.T, db *polltest.Database) {
			db.Exec("CREATE MATERIALIZED VIEW copied AS SELECT 1 AS id")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := polltest.Postgres(t)
			c.prepare(t, db)
			db.Exec("CREATE VIEW t AS SELECT * FROM copied", "CREATE TABLE local (id INT)", "GRANT SELECT ON local, copied TO PUBLIC")
			asNewUser(t, db)
			assertRefused(t, db, c.why)
			assertUnsafe(t, careful(t, db, "SELECT id + 1 AS next FROM t", "next"), c.why)
			assert.NoError(t, careful(t, db, "SELECT local.id FROM local JOIN copied ON local.id > copied.id", "id").Check(t.Context()))
		})
	}
}
