package sqlsource

import (
	"context"
	"errors"
	"strings"

	"github.com/sluice/sluice/internal/poll"
)

// Config names a database and a query.
type Config struct {
	Driver, DSN, Query string
	// Args gives the values of the query's placeholders, anew for each poll. It may be nil.
	Args func() ([]any, error)
}

// Query is a source that reads every row of a query at each poll.
type Query struct {
	session *session
	text    string
	args    func() ([]any, error)
}

// NewQuery does not connect yet.
func NewQuery(conf Config) (*Query, error) {
	text := strings.TrimRight(strings.TrimPrefix(conf.Query, "\ufeff"), "; \t\r\n")
	if text == "" {
		return nil, errors.New("query is empty")
	}
	if conf.Args == nil {
		conf.Args = func() ([]any, error) { return nil, nil }
	}
	session, err := newSession(conf.Driver, conf.DSN)
	if err != nil {
		return nil, err
	}
	return &Query{session: session, text: text, args: conf.Args}, nil
}

// Poll implements poll.Source.
func (q *Query) Poll(ctx context.Context, out *poll.Rows) error {
	return q.run(ctx, func(args []any) error {
		_, err := q.session.scan(ctx, q.text, args, func(e *encoder) error { return out.Add(e.row) })
		return err
	})
}

// Check implements poll.Source.
func (q *Query) Check(ctx context.Context) error {
	enough := errors.New("one row is enough") // unlike errEnough, it cuts the query off
	err := q.run(ctx, func(args []any) error {
		_, err := q.session.scan(ctx, q.text, args, func(*encoder) error { return enough })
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
	return q.session.use(ctx, func() error { return work(args) })
}

// Close implements poll.Source.
func (q *Query) Close() { q.session.close() }
