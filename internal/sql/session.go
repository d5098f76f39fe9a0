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

// interruptWithin limits the time spent on stopping a query whose remaining rows are not needed.
const interruptWithin = 5 * time.Second

// Session keeps one connection. If that leads to a pooler, each statement may run in another of the server's sessions.
// It serves one call at a time.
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

// ErrEnough makes a Scan ask the server to stop, and does not fail it. The rows that still arrive are passed on.
var ErrEnough = errors.New("enough rows")

// Scan runs a query, calls each for every row, and gives the result's columns. Call it only inside Use or
// Transact. Inside Transact, each must not give ErrEnough, since an interrupted query may abort the transaction.
func (s *Session) Scan(ctx context.Context, text string, args []any, each func(*Row) error) (columns []Column, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var begun, interrupted bool
	read := func(found []Column, rows result) error {
		columns = found
		row, err := newRow(columns, rows)
		for err == nil && rows.Next() {
			begun = true
			if err = row.encode(); err == nil {
				err = each(row)
			}
			if err != nil && errors.Is(err, ErrEnough) {
				interrupted, err = interrupted || s.tryInterrupt(ctx), nil
			}
		}
		if err != nil {
			cancel() // Otherwise the driver would read the rest of the result.
		}
		return err
	}
	for {
		err := s.dialect.query(ctx, s.Conn, s.tag+text, args, read)
		switch {
		case err == nil, interrupted && s.wasInterrupted(err):
			return columns, nil
		case begun || s.makeRoom == nil || !s.makeRoom(ctx, err):
			return nil, err
		}
	}
}

// tryInterrupt says whether the database has a way to interrupt a query.
func (s *Session) tryInterrupt(ctx context.Context) bool {
	if s.interrupt == nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, interruptWithin)
	defer cancel()
	s.interrupt(ctx)
	return true
}
