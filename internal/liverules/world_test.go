package liverules

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/internal/liverules/history"
)

// down stands for the content of a database that refuses connections.
const down = "down"

// database is a table that any number of polls read.
type database struct{ content atomic.Value }

func newDatabase(content string) *database {
	db := &database{}
	db.set(content)
	return db
}

func (db *database) set(content string) { db.content.Store(content) }

func (db *database) every(interval time.Duration) func() (Source, error) {
	return db.slowly(interval, func() time.Duration { return 0 })
}

// slowly gives a poll whose answer arrives some time after the table was read.
func (db *database) slowly(interval time.Duration, delay func() time.Duration) func() (Source, error) {
	return func() (Source, error) {
		return &fakePoll{db: db, interval: interval, delay: delay, hurry: make(chan struct{}, 1)}, nil
	}
}

type fakePoll struct {
	db       *database
	interval time.Duration
	delay    func() time.Duration
	hurry    chan struct{}
	began    time.Time
	failing  atomic.Bool
}

func (p *fakePoll) Next(ctx context.Context) ([]byte, error) {
	for {
		select {
		case <-time.After(time.Until(p.began.Add(p.interval))):
		case <-p.hurry:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		p.began = time.Now()
		content := p.db.content.Load().(string)
		select {
		case <-time.After(p.delay()):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if p.failing.Store(content == down); content != down {
			return []byte(content), nil
		}
	}
}

func (p *fakePoll) PollNow() {
	select {
	case p.hurry <- struct{}{}:
	default:
	}
}

func (p *fakePoll) Close(context.Context) error { return nil }
func (p *fakePoll) Poll() Poll                  { return p }
func (p *fakePoll) Began() time.Time            { return p.began }
func (p *fakePoll) Failing() bool               { return p.failing.Load() }

// topic is the store behind the journals of a job's replicas.
type topic struct {
	mu      sync.Mutex
	entries []history.Entry
	failure error
}

var errNoLeader = errors.New("no leader")

func (t *topic) fail(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.failure = err
}

func (t *topic) open() history.Journal { return &fakeJournal{topic: t} }

func (t *topic) read() (log history.Log) {
	t.mu.Lock()
	defer t.mu.Unlock()
	log.Add(t.entries...)
	return log
}

type fakeJournal struct {
	*topic
	next int
}

func (j *fakeJournal) Read(context.Context) ([]history.Entry, bool, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.failure != nil {
		return nil, false, j.failure
	}
	entries := slices.Clone(j.entries[j.next:])
	j.next = len(j.entries)
	return entries, false, nil
}

func (j *fakeJournal) Append(_ context.Context, entries ...history.Entry) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.failure == nil {
		j.entries = append(j.entries, entries...)
	}
	return j.failure
}

func (*fakeJournal) Close() {}
