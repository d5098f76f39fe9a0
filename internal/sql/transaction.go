package sql

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"

	"github.com/go-sql-driver/mysql"
)

// ErrCommitUnknown is wrapped by the error of a transaction that may have committed. After any other error of Transact,
// it has not.
var ErrCommitUnknown = errors.New("the database did not answer the COMMIT")

// Transact runs work in one transaction, and commits it unless work fails. Work may call Scan and Exec.
// It sends BEGIN and COMMIT as statements, because Scan needs the driver's own connection, which a sql.Tx hides.
func (s *Session) Transact(ctx context.Context, work func() error) error {
	return s.Use(ctx, func() error {
		if _, err := s.Exec(ctx, s.Syntax.begin); err != nil {
			return fmt.Errorf("cannot begin a transaction: %w", err)
		}
		err := work()
		if err == nil {
			err = ctx.Err() // A COMMIT that is never sent would pass for one that is not answered.
		}
		if err != nil {
			s.rollBack(ctx)
			return err
		}
		switch _, err = s.Exec(ctx, "COMMIT"); {
		case err == nil:
			return nil
		case ctx.Err() == nil && s.rollBack(ctx): // The connection still works, so the error was the server's answer.
			return fmt.Errorf("the database refused the COMMIT: %w", err)
		}
		return fmt.Errorf("%w: %w", ErrCommitUnknown, err)
	})
}

// rollBack says whether the server answered. If it did not, Use closes the connection, which ends the transaction too.
func (s *Session) rollBack(ctx context.Context) bool {
	_, err := s.Exec(ctx, "ROLLBACK")
	return err == nil
}

// Exec runs a statement with bound values, and counts the rows that it wrote. MySQL does not count a row that already
// had the values. Call it only inside Use or Transact.
func (s *Session) Exec(ctx context.Context, text string, args ...any) (rows int64, err error) {
	result, err := s.Conn.ExecContext(ctx, s.tag+text, args...)
	if errors.Is(err, driver.ErrBadConn) || errors.Is(err, mysql.ErrInvalidConn) || errors.Is(err, io.ErrUnexpectedEOF) {
		return 0, fmt.Errorf("the connection was lost: %w", err)
	} else if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}
