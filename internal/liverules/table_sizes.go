package liverules

import (
	"context"
	"sync"

	"github.com/sluice/sluice/internal/liverules/history"
)

// sizeAtStart is how many rows a table had before this replica started, by the job's history. It is 0 if that is not known.
type sizeAtStart struct {
	rows  int
	known chan struct{} // closed once rows is set
	once  sync.Once
}

func (s *sizeAtStart) set(rows int) {
	s.once.Do(func() {
		s.rows = rows
		close(s.known)
	})
}

func (s *sizeAtStart) await(ctx context.Context) int {
	select {
	case <-s.known:
		return s.rows
	case <-ctx.Done():
		return 0
	}
}

// recallTableSizes follows the first read of the history, whether or not that has succeeded.
func (l *rulesLoader) recallTableSizes() {
	for name, table := range l.tables.loaders {
		table.sizeAtStart.set(l.book.Sizes[name])
	}
}

// logTableSizes notes each table that has grown or shrunk by more than a tenth. A replica notes only its own changes, so
// that two whose tables differ do not take turns.
func (l *rulesLoader) logTableSizes(ctx context.Context) {
	for name, table := range l.tables.loaders {
		status, logged := table.currentStatus(), l.book.Sizes[name]
		if l.observer || table.Open == nil || status.Version == "" || status.Cached || status.Version == table.sizedVersion {
			continue
		}
		isNear := 10*max(status.Rows-logged, logged-status.Rows) <= logged
		if isNear || l.book.failure == nil && l.book.append(ctx, history.SizeEntry(name, status.Rows)) {
			table.sizedVersion = status.Version
		}
	}
}
