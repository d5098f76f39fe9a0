package workload

import (
	"bytes"
	"context"
	"fmt"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A Feed is an endless series of source records, sent to the partitions of its topics in turn.
type Feed struct {
	Name         string
	Topics       []string
	Partitions   int
	NumberPrefix string // stands before the record's number, in its value and in each result's
	Value        func(i int) []byte
}

// TotalPartitions counts the partitions of all its topics.
func (f Feed) TotalPartitions() int { return len(f.Topics) * f.Partitions }

// Place says where record i is sent. If the topics hold nothing else, its offset is i / TotalPartitions.
func (f Feed) Place(i int) (topic string, partition int32) {
	return f.Topics[i%len(f.Topics)], int32(i / len(f.Topics) % f.Partitions)
}

// Number finds the number of the source record in a value, or gives -1.
func (f Feed) Number(value []byte) int {
	_, rest, _ := bytes.Cut(value, []byte(f.NumberPrefix))
	number, digits := 0, 0
	for ; digits < min(len(rest), 10) && '0' <= rest[digits] && rest[digits] <= '9'; digits++ {
		number = number*10 + int(rest[digits]-'0')
	}
	if digits == 0 {
		return -1
	}
	return number
}

// Send produces the records from..to-1 with a client that takes each record's own partition, and waits until all are stored.
// If pace is not nil, it is called before each.
func (f Feed) Send(ctx context.Context, client *kgo.Client, prefix string, from, to int, pace func(i int)) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var pending sync.WaitGroup
	stored := func(_ *kgo.Record, err error) {
		if err != nil {
			fail(fmt.Errorf("feeding %s: %w", f.Name, err))
		}
		pending.Done()
	}
	for i := from; i < to && ctx.Err() == nil; i++ {
		if pace != nil {
			pace(i)
		}
		topic, partition := f.Place(i)
		pending.Add(1)
		client.Produce(ctx, &kgo.Record{Topic: prefix + topic, Partition: partition, Value: f.Value(i)}, stored)
	}
	pending.Wait()
	return context.Cause(ctx)
}

func numbered(prefix string, n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprint(prefix, i))
	}
	return names
}
