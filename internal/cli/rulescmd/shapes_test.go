package rulescmd_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/poll/polltest"
)

// databases gains the real servers under the tag real.
var databases = map[string]func(testing.TB) *polltest.Database{"sqlite": polltest.SQLite}

func on(t *testing.T, databases map[string]func(testing.TB) *polltest.Database, test func(*testing.T, *polltest.Database)) {
	t.Parallel()
	for name, create := range databases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, create(t))
		})
	}
}

func TestRulesAreAddedChangedAndDeletedTogether(t *testing.T) {
	on(t, databases, func(t *testing.T, db *polltest.Database) {
		m := teamOn(t, db, "SELECT * FROM rules", rulesTable, twoRules)
		path := m.export()
		edit(t, path, "> 900", "> 1\n  stop: true\n  priority: -5")
		edit(t, path, clicksItem, "- id: Clicks\n  filter: raw matches `\\d'; -- ? $1 😀`\n  enabled: false\n")
		require.Contains(t, m.apply(path, "--prune"), "1 added, 1 changed, 1 deleted")
		m.expect("SELECT id, filter, priority, owner FROM rules WHERE stop = enabled ORDER BY priority", "big|this.amount > 1|-5|ann", "Clicks|raw matches `\\d'; -- ? $1 😀`|0|NULL")
		require.Contains(t, m.apply(path, "--prune"), "Nothing to write")
	})
}

func TestATableOfAnotherShapeIsWrittenInItsOwnSpelling(t *testing.T) {
	on(t, databases, func(t *testing.T, db *polltest.Database) {
		name := db.Pick("`My \"Ru.les`", `etl."My ""Ru.les"`, `"My ""Ru.les"`)
		typed := db.Pick(db.Name, "ETL", "main") + `."my ""ru.les"`
		m := teamOn(t, db, "SELECT * FROM "+name, db.Pick("SELECT 1", "CREATE SCHEMA etl", "SELECT 1"), "CREATE TABLE "+name+db.Pick(
			"(ID INT AUTO_INCREMENT PRIMARY KEY, Filter TEXT NOT NULL, STOP BIT(1), Enabled ENUM('Y', 'N'))",
			`("ID" INT GENERATED ALWAYS AS IDENTITY PRIMARY KEY, "Filter" TEXT NOT NULL, "STOP" BIT(1), "Enabled" CHAR(1) DEFAULT 'N')`,
			"(ID INTEGER PRIMARY KEY, Filter TEXT NOT NULL, STOP BIT, Enabled CHAR(1) DEFAULT 'N')"))
		on, off := db.Pick("\x01", "1", "1"), db.Pick("\x00", "0", "0")
		m.apply(m.yaml("- {id: 10, stop: true}", "- {id: 2, filter: 'true', enabled: false}"), "--table", typed)
		m.expect("SELECT * FROM "+name+" ORDER BY 1", "2|true|"+off+"|N", "10||"+on+"|Y")
		m.apply(m.yaml("- {id: 10, enabled: no}", "- {id: 2, stop: yes}"), "--table", typed)
		m.expect("SELECT * FROM "+name+" ORDER BY 1", "2||"+on+"|Y", "10||"+off+"|N")

		for rule, cause := range map[string]string{"{id: 2, priority: 1}": "has no column for its priority", "{id: '007'}": "did not keep the row under this id", "{id: abc}": `rule "abc"`} {
			out, code := m.write("apply", m.yaml("- "+rule), "--table", typed, "--force")
			require.Equal(t, 1, code)
			require.Contains(t, out, cause)
			require.Equal(t, 2, m.Count("SELECT count(*) FROM "+name))
		}
	})
}

func TestEnablingARuleClearsItsStampOfDeletion(t *testing.T) {
	on(t, databases, func(t *testing.T, db *polltest.Database) {
		m := teamOn(t, db, "SELECT * FROM rules WHERE deleted_at IS NULL AND delete_time = 0",
			"CREATE TABLE rules (id VARCHAR(9) PRIMARY KEY, filter TEXT, deleted_at TIMESTAMP NULL, delete_time BIGINT NOT NULL DEFAULT 0)",
			"INSERT INTO rules VALUES ('a', 'true', '2026-01-01 10:00:00', 0), ('b', 'true', NULL, 1767261600), ('c', 'true', NULL, 0), ('d', 'true', NULL, 5)")
		m.refuses("has no column for its enabled", m.yaml("- {id: c, enabled: false}"))
		m.apply(m.yaml("- {id: a}", "- {id: b}", "- {id: c}"), "--prune")
		m.expect("SELECT id, deleted_at, delete_time FROM rules ORDER BY id", "a|NULL|0", "b|NULL|0", "c|NULL|0", "d|NULL|5")
	})
}

func TestTheRowsOfAnotherJobInASharedTableAreSafe(t *testing.T) {
	on(t, databases, func(t *testing.T, db *polltest.Database) {
		m := teamOn(t, db, "SELECT id, filter, enabled FROM rules WHERE job = 'ours'",
			"CREATE TABLE rules (job VARCHAR(9) DEFAULT 'none', id VARCHAR(9), filter TEXT, transform TEXT, enabled BOOLEAN DEFAULT TRUE, PRIMARY KEY (job, id))",
			"INSERT INTO rules (job, id) VALUES ('ours', 'both'), ('theirs', 'both'), ('ours', 'old'), ('theirs', 'other')",
			"INSERT INTO rules (job, id, enabled) VALUES ('theirs', 'off', FALSE)")
		m.refuses("--where COLUMN=VALUE", m.yaml("- {id: both, filter: 'true'}"), "--force")
		m.refuses("may be another job's", m.yaml("- {id: other, filter: 'true'}"), "--force")
		m.refuses("may be another job's", m.yaml("- {id: 'off', filter: 'true'}"), "--force")
		m.refuses(`the job's query does not select the row of rule "new"`, m.yaml("- {id: new}"))
		m.refuses("the job's query gives another filter", m.yaml("- {id: both, filter: 'true'}"), "--force", "--where", "job=theirs")
		m.refuses("the job's query gives another transform", m.yaml("- {id: old, transform: raw}"), "--force")

		m.apply(m.yaml("- {id: both}"), "--prune")
		m.apply(m.yaml("- {id: both, filter: 'true'}", "- {id: other}"), "--where", "job=ours")
		m.expect("SELECT job, id, filter FROM rules ORDER BY job, id", "ours|both|true", "ours|other|NULL", "theirs|both|NULL", "theirs|off|NULL", "theirs|other|NULL")
	})
}

func TestARuleThatTheQueryDropsWhenDisabledCanBeEnabledAgain(t *testing.T) {
	on(t, databases, func(t *testing.T, db *polltest.Database) {
		m := teamOn(t, db, "SELECT * FROM rules WHERE enabled", rulesTable, twoRules)
		path := m.export()
		edit(t, path, "> 900", "> 900\n  enabled: false")
		require.Contains(t, m.apply(path), `the job's query does not select the disabled rule "big"`)
		require.Contains(t, m.apply(path, "--prune"), "Nothing to write")
		edit(t, path, "> 900\n  enabled: false", "> 901")
		m.apply(path)
		m.expect("SELECT filter FROM rules WHERE id = 'big' AND enabled", "this.amount > 901")
	})
}

func TestAValueThatTheDatabaseAltersIsRolledBack(t *testing.T) {
	on(t, databases, func(t *testing.T, db *polltest.Database) {
		const cut = "substr(NEW.filter, 1, 11)"
		m := teamOn(t, db, "SELECT * FROM rules", rulesTable, twoRules,
			db.Pick("SELECT 1", "CREATE FUNCTION cut() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.filter = "+cut+"; RETURN NEW; END'", "SELECT 1"),
			db.Pick("CREATE TRIGGER cut BEFORE INSERT ON rules FOR EACH ROW SET NEW.filter = "+cut,
				"CREATE TRIGGER cut BEFORE INSERT ON rules FOR EACH ROW EXECUTE FUNCTION cut()",
				"CREATE TRIGGER cut AFTER INSERT ON rules BEGIN UPDATE rules SET filter = "+cut+" WHERE id = NEW.id; END"))
		m.refuses(`rule "new": the database cut its filter from 17 to 11 characters`, m.yaml("- {id: big}", "- {id: new, filter: this.amount > 100}"), "--force", "--prune")
	})
}

func TestAWrongTableIsNamed(t *testing.T) {
	on(t, databases, func(t *testing.T, db *polltest.Database) {
		m := teamOn(t, db, "SELECT * FROM rules", rulesTable, twoRules,
			"CREATE VIEW shown AS SELECT * FROM rules", "CREATE TABLE other (id TEXT, filter TEXT)", "CREATE TABLE nameless (n INT)")
		for table, cause := range map[string]string{
			"rules; DROP TABLE rules": "there is no table rules; DROP TABLE rules", "a.b.c": "is not the name of a table", "": "name the table to write with --table",
			"shown": "shown is a view", "other": "other has no such row", "nameless": "has no column named id",
		} {
			m.refuses(cause, m.yaml("- {id: big}"), "--force", "--table", table)
		}
	})
}
