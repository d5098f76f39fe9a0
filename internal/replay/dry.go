package replay

import (
	"context"
	"crypto/rand"

	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/txn"
)

// dryFeed reads the letters without joining a group, and keeps its position in memory.
type dryFeed struct{ replay *Replay }

func (dryFeed) Job() string           { return "" }
func (dryFeed) Reads(string) bool     { return false }
func (dryFeed) Close(context.Context) {}

func (f dryFeed) Open(ctx context.Context) (txn.Share, error) {
	cursor := f.replay.job.Cursor
	cluster, err := f.replay.peeker.Cluster(ctx)
	if err != nil {
		return nil, err
	}
	rows, err := f.replay.open(ctx, f.replay.dry)
	return dryShare{rows, txn.Member{Cluster: cluster, Group: cursor.Group() + ".dry", Instance: rand.Text()}}, err
}

type dryShare struct {
	kafka.Rows
	member txn.Member
}

func (s dryShare) Member() txn.Member                       { return s.member }
func (dryShare) Revoked() <-chan struct{}                   { return nil }
func (dryShare) Commit(context.Context, txn.Progress) error { return nil }
func (s dryShare) Committed(progress txn.Progress)          { s.Rows.Committed(progress.State.Value) }

func (dryShare) Progress(positions map[txn.Lane]txn.Position) txn.Progress {
	return txn.Progress{State: &record.Entry{Value: positions[txn.Lane{}].Cursor}}
}
