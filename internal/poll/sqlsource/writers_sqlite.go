package sqlsource

import (
	"context"
	"errors"

	"modernc.org/sqlite"
	sqlitelib "modernc.org/sqlite/lib"

	"github.com/sluice/sluice/internal/poll"
	"github.com/sluice/sluice/internal/sql"
)

type sqliteWriters struct{ session *sql.Session }

func findSQLiteWriters(_ context.Context, session *sql.Session) (writers, error) {
	return sqliteWriters{session}, session.Conn.Raw(func(raw any) error {
		file := raw.(interface{ IsReadOnly(string) (bool, error) })
		if readOnly, err := file.IsReadOnly("main"); err != nil || !readOnly {
			return err
		}
		return unseen("the file is open read-only, and an open transaction shows only to those who may write", "allow writing (nothing is written)")
	})
}

func (sqliteWriters) confine(*statement) {}

func (w sqliteWriters) lists(bool) []lister { return []lister{w.lockHolder} }

// lockHolder takes the file's only write lock for an instant. If the lock is busy, a writer is open.
func (w sqliteWriters) lockHolder(ctx context.Context) (poll.Writers, error) {
	_, err := w.session.Conn.ExecContext(ctx, "BEGIN IMMEDIATE; ROLLBACK")
	if driverErr, ok := errors.AsType[*sqlite.Error](err); ok && driverErr.Code()&0xff == sqlitelib.SQLITE_BUSY {
		return poll.Writers{"writer": "the holder of the file's write lock"}, nil
	}
	return nil, err
}

func (sqliteWriters) limits(_ context.Context, stamped bool) ([]string, error) {
	if !stamped {
		return nil, nil
	}
	return []string{"a transaction shows only once it holds the write lock. An application that takes its own stamps should begin with BEGIN IMMEDIATE"}, nil
}
