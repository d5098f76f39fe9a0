package txn

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/record"
)

func chunkOf(partition record.Partition, from, to int64) Chunk {
	chunk := Chunk{Partition: partition, After: func(n int) record.Position { return record.Position{Offset: from + int64(n)} }}
	for offset := from; offset < to; offset++ {
		chunk.Entries = append(chunk.Entries, &record.Entry{Topic: partition.Topic, Partition: partition.Index, Offset: offset, Value: make([]byte, 100)})
	}
	return chunk
}

// fakeSource has the records of partitionA up to an offset, and never fails.
type fakeSource struct {
	end      int64
	pausable bool
}

func (s fakeSource) Open(_ context.Context, from record.Positions) (Reader, error) {
	r := &fakeReader{next: from[partitionA].Offset, end: s.end}
	if s.pausable {
		return fakePauser{r}, nil
	}
	return r, nil
}

type fakeReader struct {
	next, end int64
	paused    bool
}

func (r *fakeReader) Read(ctx context.Context, limit int) (Chunk, error) {
	if r.paused || r.next == r.end {
		<-ctx.Done()
		return Chunk{}, ctx.Err()
	}
	from := r.next
	r.next = min(r.end, from+int64(limit))
	return chunkOf(partitionA, from, r.next), nil
}

func (*fakeReader) Committed(record.Positions) {}
func (*fakeReader) Close()                     {}

type fakePauser struct{ *fakeReader }

func (r fakePauser) Pause(record.Partition) { r.paused = true }
func (r fakePauser) Resume(_ record.Partition, at record.Position) {
	r.next, r.paused = at.Offset, false
}

// fakeSink owns partitionA for good, and is its own session.
type fakeSink struct {
	commitTakes time.Duration
	rejects     func(Result) bool // at the commit

	mu sync.Mutex
	sinkState
}

type sinkState struct {
	sessions        int
	offset          int64
	open, committed []Result
}

func (s *fakeSink) state() sinkState {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sinkState
}

func (s *fakeSink) Open(context.Context) (Session, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sessions++
	return s, nil
}

func (s *fakeSink) Positions() record.Positions {
	return record.Positions{partitionA: {Offset: s.state().offset}}
}

func (*fakeSink) Ownership() context.Context            { return context.Background() }
func (*fakeSink) Pacing() Pacing                        { return Pacing{Headroom: 2} }
func (*fakeSink) Check(context.Context, []Result) error { return nil }

func (s *fakeSink) Write(_ context.Context, results []Result, done func()) error {
	defer done()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open = append(s.open, results...)
	return nil
}

func (s *fakeSink) Commit(_ context.Context, positions record.Positions) error {
	time.Sleep(s.commitTakes)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.open {
		if s.rejects != nil && s.rejects(r) {
			r.Err = Rejectf("invalid", "the sink does not take it")
			return RejectedResults{&r}
		}
	}
	s.committed, s.open, s.offset = append(s.committed, s.open...), nil, positions[partitionA].Offset
	return nil
}

func (s *fakeSink) Close(context.Context) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open = nil
}

type fakeOutput struct{ takesLetters bool }

func (o fakeOutput) CheckDeadLetters() error {
	if !o.takesLetters {
		return errors.New("the output has no place for dead letters")
	}
	return nil
}

// copiesOf gives one result for each entry.
func copiesOf(entries ...*record.Entry) []Result {
	results := NewResults(len(entries))
	for _, e := range entries {
		results = append(results, Result{Entry: record.Entry{Topic: "out", Key: e.Key, Value: e.Value}, Original: e, Output: fakeOutput{takesLetters: true}})
	}
	return results
}

// warningLog is a logger that is called with each warning and error.
type warningLog func(format string, args ...any)

func (warningLog) Debugf(string, ...any)               {}
func (warningLog) Infof(string, ...any)                {}
func (l warningLog) Warnf(format string, args ...any)  { l(format, args...) }
func (l warningLog) Errorf(format string, args ...any) { l(format, args...) }

var noLog = warningLog(func(string, ...any) {})
