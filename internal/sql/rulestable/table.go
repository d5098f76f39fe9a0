package rulestable

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/poll/sqlsource"
	"github.com/sluice/sluice/internal/sql"
)

// Source is the database and the query from which a job polls its rules.
type Source struct {
	session *sql.Session
	query   sqlsource.Config
	known   map[string]*Row // It holds the rows that have been read, by their JSON.
}

// NewSource checks the DSN. It does not connect yet.
func NewSource(query sqlsource.Config) (*Source, error) {
	session, err := sql.NewSession(query.Driver, query.DSN)
	if err != nil {
		return nil, err
	}
	return &Source{session: session, query: query, known: map[string]*Row{}}, nil
}

// Close closes the connection.
func (s *Source) Close() { s.session.Close() }

// Select runs the job's query, and gives its result as ReadRows does.
func (s *Source) Select(ctx context.Context) (rows, nameless []*Row, err error) {
	err = s.session.Use(ctx, func() error {
		rows, nameless, err = s.runQuery(ctx)
		return err
	})
	return rows, nameless, err
}

func (s *Source) runQuery(ctx context.Context) (rows, nameless []*Row, err error) {
	var args []any
	if s.query.Args != nil {
		if args, err = s.query.Args(); err != nil {
			return nil, nil, err
		}
	}
	list := []byte("[")
	_, err = s.session.Scan(ctx, s.query.Query, args, func(row *sql.Row) error {
		if len(list) > 1 {
			list = append(list, ',')
		}
		list = append(list, row.JSON...)
		return nil
	})
	if err != nil {
		return nil, nil, fmt.Errorf("the job's query failed: %w", err)
	}
	return readRows(append(list, ']'), s.readRow)
}

// readRow remembers each row, since a write reads the whole table twice more while it holds its locks.
func (s *Source) readRow(object []byte) *Row {
	r := s.known[string(object)]
	if r == nil {
		r = readRow(object)
		s.known[string(object)] = r
	}
	return new(*r) // Equal rows of a table without a key must stay two.
}

// Table is a table of rules, with what it held when it was opened.
type Table struct {
	*Source
	*contents
	Name string

	catalog *sql.Table
	places  map[string]int    // It has each column's index in the catalog, by its name in lower case.
	stamps  []string          // These columns hold the time of a rule's deletion.
	scope   map[string]string // See Open.
}

// Open finds a table in the catalog, and reads it. In a table that jobs share, scope has values by column that mark this
// job's rows: other rows are not seen, and new ones get those values.
func (s *Source) Open(ctx context.Context, name string, scope map[string]string) (*Table, error) {
	t := &Table{Source: s, scope: scope, places: map[string]int{}}
	err := s.session.Use(ctx, func() (err error) {
		if t.catalog, err = s.session.FindTable(ctx, name); err != nil {
			return err
		}
		t.Name = t.catalog.Name
		if err := t.mapColumns(); err != nil {
			return err
		}
		t.contents, err = t.read(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	return t, nil
}

func (t *Table) mapColumns() error {
	if t.catalog.NoRollback != "" {
		return fmt.Errorf("%s is %s, where a failed write may not be rolled back: use a table with transactions, which in MySQL is ENGINE=InnoDB", t.Name, t.catalog.NoRollback)
	}
	for i, column := range t.catalog.Columns {
		name := strings.ToLower(column.Name)
		if t.has(name) {
			return fmt.Errorf("%s has two columns named %s in some letter case: rename one", t.Name, name)
		}
		t.places[name] = i
		if isDeletionStamp(column.Name) {
			t.stamps = append(t.stamps, name)
		}
	}
	if !t.has("id") {
		return fmt.Errorf("%s has no column named id, so its rows cannot be matched with rules", t.Name)
	}
	for name := range t.scope {
		if !t.has(name) || slices.Contains(Columns, name) {
			return fmt.Errorf("--where names %s, which is not a column of %s beside a rule's own", name, t.Name)
		}
	}
	return nil
}

// isDeletionStamp asks the engine whether a time in such a column disables a rule.
func isDeletionStamp(column string) bool {
	object, _ := json.Marshal(map[string]string{"id": "any", column: "2001-01-01"}) // Texts always encode.
	return !slices.Contains(Columns, strings.ToLower(column)) && !readRow(object).Enabled
}

func (t *Table) has(column string) bool {
	_, found := t.places[column]
	return found
}

func (t *Table) column(name string) *sql.TableColumn { return &t.catalog.Columns[t.places[name]] }
