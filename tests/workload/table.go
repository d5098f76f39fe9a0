package workload

import (
	"database/sql"
	"fmt"
	"strings"

	_ "github.com/go-sql-driver/mysql" // the driver
)

// A RulesTable is the table `rules` in a MySQL database of its own.
type RulesTable struct {
	*sql.DB
	DSN string

	database string
	prefixes *strings.Replacer
}

// CreateRulesTable makes the database with an administrator's DSN that names none. Stored rules get the given prefixes.
func CreateRulesTable(adminDSN, database, in, out string) (*RulesTable, error) {
	admin, err := sql.Open("mysql", adminDSN)
	if err != nil {
		return nil, err
	}
	defer admin.Close()
	if _, err := admin.Exec("CREATE DATABASE " + database); err != nil {
		return nil, err
	}
	server, settings, _ := strings.Cut(adminDSN, ")/")
	t := &RulesTable{DSN: server + ")/" + database + settings, database: database, prefixes: strings.NewReplacer("${IN}", in, "${OUT}", out)}
	if t.DB, err = sql.Open("mysql", t.DSN); err != nil {
		return nil, err
	}
	t.SetMaxIdleConns(0) // the server may be killed between two uses
	_, err = t.Exec(`CREATE TABLE rules (id VARCHAR(64) PRIMARY KEY, source_topic TEXT, explode TEXT, filter TEXT, transform TEXT,
		target_topic TEXT, target_key TEXT, target_headers TEXT, priority INT, stop BOOL, enabled BOOL)`)
	return t, err
}

// Store adds or replaces rules, all in one statement.
func (t *RulesTable) Store(rules ...Rule) error {
	var values []any
	for _, r := range rules {
		values = append(values, r.ID, t.prefixes.Replace(r.SourceTopic), r.Explode, r.Filter, r.Transform,
			t.prefixes.Replace(r.TargetTopic), r.TargetKey, r.TargetHeaders, r.Priority, r.Stop)
	}
	rows := strings.Repeat(",(?,?,?,?,?,?,?,?,?,?)", len(rules))[1:]
	if _, err := t.Exec("REPLACE INTO rules (id, source_topic, explode, filter, transform, target_topic, target_key, target_headers, priority, stop) VALUES "+rows, values...); err != nil {
		return fmt.Errorf("storing rules: %w", err)
	}
	return nil
}

// Drop deletes the database.
func (t *RulesTable) Drop() {
	_, _ = t.Exec("DROP DATABASE " + t.database)
	_ = t.Close()
}
