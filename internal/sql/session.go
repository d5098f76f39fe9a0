package sql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/poll/dberr"
)

// abandonWithin limits the time spent on stopping a cancelled query on the server.
const abandonWithin = time.Second

// Session keeps one connection, so that all statements within a Use reach the same server. It serves one call at a time.
type Session struct {
	Syntax  Syntax
	Conn    *sql.Conn // It is valid only inside Use.
	dialect dialect
	db      *sql.DB
	link
}

// NewSession checks the DSN. It does not connect yet.
func NewSession(driver, dsn string) (*Session, error) {
	d, known := dialects[driver]
	if !known {
		return nil, fmt.Errorf("driver %q is unknown: use %s, %s or %s", driver, MySQL, Postgres, SQLite)
	}
	connector, err := d.connector(dsn)
	if err != nil {
		return nil, err
	}
	db := sql.OpenDB(connector)
	db.SetMaxIdleConns(0) // A released connection is closed, so a broken one is never reused.
	return &Session{Syntax: d.syntax(), dialect: d, db: db}, nil
}

// Use runs work on a live connection, and closes the connection if work fails.
func (s *Session) Use(ctx context.Context, work func() error) error {
	if s.Conn != nil && (s.stale != nil && s.stale() || s.Conn.PingContext(ctx) != nil) {
		s.disconnect() // Servers close idle connections, so this is not an error.
	}
	if s.Conn == nil {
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

func (s *Session) connect(ctx context.Context) (err error) {
	if s.Conn, err = s.db.Conn(ctx); err != nil {
		return err
	}
	if s.link, err = s.dialect.attach(ctx, s.db, s.Conn); err != nil {
		s.disconnect()
	}
	return err
}

func (s *Session) disconnect() {
	if s.Conn != nil {
		_ = s.Conn.Close()
		s.Conn = nil
	}
}

// Close closes the connection for good.
func (s *Session) Close() {
	s.disconnect()
	_ = s.db.Close()
}

// ErrEnough ends a Scan early without failing it. The remaining rows are read and dropped.
var ErrEnough = errors.New("enough rows")

// Scan runs a query, calls each for every row, and gives the result's columns. Call it only inside Use.
func (s *Session) Scan(ctx context.Context, text string, args []any, each func(*Row) error) (columns []Column, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	err = s.dialect.query(ctx, s.Conn, text, args, func(rows *sql.Rows) error {
		row, err := newRow(s.dialect, rows)
		for err == nil && rows.Next() {
			if err = row.encode(); err == nil {
				err = each(row)
			}
		}
		if err != nil && !errors.Is(err, ErrEnough) {
			cancel() // Otherwise rows.Close would read the rest of the result.
			return err
		}
		columns = row.Columns
		return nil
	})
	return columns, err
}
