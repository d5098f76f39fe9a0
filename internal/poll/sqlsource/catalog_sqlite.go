package sqlsource

import (
	"context"
	"fmt"
	"regexp"

	"modernc.org/sqlite"

	"github.com/sluice/sluice/internal/poll/dberr"
	"github.com/sluice/sluice/internal/sql"
)

// A column is the rowid if the table does not declare it, or if it is the primary key and that needs no index.
const sqliteRowidTable = `SELECT sql FROM %s.sqlite_master WHERE type = 'table' AND name = ?1 AND sql NOT LIKE 'CREATE VIRTUAL%%' AND (
	NOT EXISTS (SELECT 1 FROM pragma_table_xinfo(?1, ?3) WHERE name = ?2)
	OR EXISTS (SELECT 1 FROM pragma_table_xinfo(?1, ?3) WHERE name = ?2 AND pk = 1) AND NOT EXISTS (SELECT 1 FROM pragma_index_list(?1, ?3) WHERE origin = 'pk'))`

var (
	quotedOrComment = regexp.MustCompile("(?s)'[^']*'|\"[^\"]*\"|`[^`]*`|" + `\[[^\]]*\]|--[^\n]*|/\*.*?\*/`)
	autoincrement   = regexp.MustCompile(`(?i)\bAUTOINCREMENT\b`)
)

// checkSQLiteCatalog refuses a rowid without AUTOINCREMENT, which only the text of the table's definition shows.
func checkSQLiteCatalog(ctx context.Context, t *table, _ bool) error {
	var origin sqlite.ColumnInfo
	err := t.session.Conn.Raw(func(raw any) error {
		columns, err := raw.(interface {
			ColumnInfo(string) ([]sqlite.ColumnInfo, error)
		}).ColumnInfo(t.blank.text(t.blank.columns[0], ""))
		if err == nil {
			origin = columns[0]
		}
		return err
	})
	if err != nil || origin.TableName == "" { // An expression has no table.
		return err
	}
	var definition string
	query := fmt.Sprintf(sqliteRowidTable, sql.QuoteWith(`"`, origin.DatabaseName))
	return eachRow(ctx, t.session, query, []any{&definition}, func() error {
		if autoincrement.MatchString(quotedOrComment.ReplaceAllString(definition, " ")) {
			return nil
		}
		return &dberr.Fault{
			Cause:  fmt.Sprintf("SQLite gives the key %s.%s out again after the last row is deleted, and the cursor would skip the new row", origin.TableName, origin.OriginName),
			Remedy: "declare the key INTEGER PRIMARY KEY AUTOINCREMENT, or begin cursor.columns with a time",
			Unsafe: true,
		}
	}, origin.TableName, origin.OriginName, origin.DatabaseName)
}
