package sqlsource

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/poll/dberr"
)

// abandonWithin bounds how long a stop waits to end a query on the server.
const abandonWithin = time.Second

// session is one connection, kept between polls. The steps of a poll all use it, so they see the same server.
type session struct {
	dialect dialect
	db      *sql.DB
	conn    *sql.Conn // nil until needed
	link
}

func newSession(driver, dsn string) (*session, error) {
	d, known := dialects[driver]
	if !known {
		return nil, fmt.Errorf("driver %q is unknown: use %s, %s or %s", driver, MySQL, Postgres, SQLite)
	}
	connector, err := d.connector(dsn)
	if err != nil {
		return nil, err
	}
	db := sql.OpenDB(connector)
	db.SetMaxIdleConns(0) // a connection that we let go of is closed
	return &session{dialect: d, db: db}, nil
}

// use runs work on a live connection, and lets go of the connection if work fails.
func (s *session) use(ctx context.Context, work func() error) error {
	if s.conn != nil && (s.stale != nil && s.stale() || s.conn.PingContext(ctx) != nil) {
		s.disconnect() // servers close idle connections, and that is no failure
	}
	if s.conn == nil {
		if err := s.connect(ctx); err != nil {
			return fmt.Errorf("%w: %w", dberr.ErrUnreachable, err)
		}
	}
	err := work()
	if err != nil {
		s.disconnect()
	}
	if err != nil && ctx.Err() != nil && s.abandon != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abandonWithin)
		defer cancel()
		s.abandon(ctx)
	}
	return err
}

func (s *session) connect(ctx context.Context) (err error) {
	if s.conn, err = s.db.Conn(ctx); err != nil {
		return err
	}
	if s.link, err = s.dialect.attach(ctx, s.db, s.conn); err != nil {
		s.disconnect()
	}
	return err
}

func (s *session) disconnect() {
	if s.conn != nil {
		_ = s.conn.Close()
		s.conn = nil
	}
}

func (s *session) close() {
	s.disconnect()
	_ = s.db.Close()
}

// errEnough ends a scan early, and is no failure. The rest of the result is read and dropped.
var errEnough = errors.New("enough rows")

// scan runs a query and calls each for every row.
func (s *session) scan(ctx context.Context, text string, args []any, each func(*encoder) error) (columns []column, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	err = s.dialect.query(ctx, s.conn, text, args, func(rows *sql.Rows) error {
		e, err := newEncoder(s.dialect, rows)
		for err == nil && rows.Next() {
			if _, err = e.encode(); err == nil {
				err = each(e)
			}
		}
		if err != nil && !errors.Is(err, errEnough) {
			cancel() // or Close would read the rest of the result
			return err
		}
		columns = e.columns
		return nil
	})
	return columns, err
}
