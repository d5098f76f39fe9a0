// Package sqlsource polls SQL databases: a whole query at a time, or the rows after a cursor.
package sqlsource

import (
	"context"
	"errors"
	"strings"

	"github.com/sluice/sluice/internal/poll"
	"github.com/sluice/sluice/internal/sql"
)

// Config names a database and a query.
type Config struct {
	Driver, DSN, Query string
	// Args gives the values of the query's placeholders, and is called for each poll. It may be nil.
	Args func() ([]any, error)
}

// Query is a source that reads every row of a query at each poll.
type Query struct {
	session *sql.Session
	driver  string
	dsn     string
	text    string
	args    func() ([]any, error)
}

// NewQuery checks the config. It does not connect yet.
func NewQuery(conf Config) (*Query, error) {
	text := strings.TrimRight(strings.TrimPrefix(conf.Query, "\ufeff"), "; \t\r\n")
	if text == "" {
		return nil, errors.New("query is empty")
	}
	if conf.Args == nil {
		conf.Args = func() ([]any, error) { return nil, nil }
	}
	session, err := sql.NewSession(conf.Driver, conf.DSN)
	if err != nil {
		return nil, err
	}
	return &Query{session: session, driver: conf.Driver, dsn: conf.DSN, text: text, args: conf.Args}, nil
}

// Config gives the database and the query as they are used, so Args is never nil.
func (q *Query) Config() Config {
	return Config{Driver: q.driver, DSN: q.dsn, Query: q.text, Args: q.args}
}

// Poll implements poll.Source.
func (q *Query) Poll(ctx context.Context, out *poll.Rows) error {
	return q.run(ctx, func(args []any) error {
		_, err := q.session.Scan(ctx, q.text, args, func(row *sql.Row) error { return out.Add(row.JSON) })
		return err
	})
}

// Check implements poll.Source.
func (q *Query) Check(ctx context.Context) error {
	enough := errors.New("one row is enough") // Unlike sql.ErrEnough, this cancels the query.
	err := q.run(ctx, func(args []any) error {
		_, err := q.session.Scan(ctx, q.text, args, func(*sql.Row) error { return enough })
		return err
	})
	if errors.Is(err, enough) {
		return nil
	}
	return err
}

func (q *Query) run(ctx context.Context, work func(args []any) error) error {
	args, err := q.args()
	if err != nil {
		return err
	}
	return q.session.Use(ctx, func() error { return work(args) })
}

// Close implements poll.Source.
func (q *Query) Close() { q.session.Close() }
