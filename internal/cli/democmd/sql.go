package democmd

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/urfave/cli/v2"
)

func sqlCommand() *cli.Command {
	return &cli.Command{
		Name: "sql", Usage: "Run a statement on the demo's database of rules", ArgsUsage: "STATEMENT",
		Flags: []cli.Flag{dirFlag()},
		Action: func(c *cli.Context) error {
			if c.NArg() != 1 {
				return errors.New(`give one statement, in quotes, such as "SELECT * FROM rules"`)
			}
			f := folder(c.String("dir"))
			if _, err := f.connection(); err != nil {
				return err
			}
			answer, err := f.query(c.Context, c.Args().First())
			fmt.Fprint(c.App.Writer, answer)
			return err
		},
	}
}

// query gives a statement's rows as a table, or else says how many it changed.
func (f folder) query(ctx context.Context, statement string) (string, error) {
	db, err := sql.Open("sqlite", f.databasePath()+"?_busy_timeout=5000")
	if err != nil {
		return "", err
	}
	defer db.Close()
	db.SetMaxOpenConns(1) // total_changes counts for one connection
	rows, err := db.QueryContext(ctx, statement)
	if err != nil {
		return "", err
	}
	if table, err := tabulate(rows); table != "" || err != nil {
		return table, err
	}
	var changed int
	if err := db.QueryRowContext(ctx, "SELECT total_changes()").Scan(&changed); err != nil {
		return "", err
	}
	return fmt.Sprintf("Rows changed: %d\n", changed), nil
}

func tabulate(rows *sql.Rows) (string, error) {
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil || len(columns) == 0 {
		return "", err
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, strings.Join(columns, "\t"))
	values, cells := make([]any, len(columns)), make([]string, len(columns))
	for i := range values {
		values[i] = new(sql.NullString)
	}
	for rows.Next() {
		if err := rows.Scan(values...); err != nil {
			return "", err
		}
		for i, value := range values {
			cells[i] = value.(*sql.NullString).String
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	err = errors.Join(rows.Err(), table.Flush())
	return text.String(), err
}
