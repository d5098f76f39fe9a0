package kafka

import (
	"math/rand/v2"

	"github.com/twmb/franz-go/pkg/kgo"
)

// partitioner puts a key where the Java client does, and deals out the records that have none. The client's own
// would send all keyless records of a short transaction to one partition.
type partitioner struct{}

func (partitioner) ForTopic(topic string) kgo.TopicPartitioner {
	return &topicPartitioner{java: kgo.StickyKeyPartitioner(nil).ForTopic(topic), dealt: rand.Uint()}
}

type topicPartitioner struct {
	java  kgo.TopicPartitioner
	dealt uint
}

func (*topicPartitioner) RequiresConsistency(r *kgo.Record) bool { return r.Key != nil }

func (p *topicPartitioner) Partition(r *kgo.Record, partitions int) int {
	if r.Key != nil {
		return p.java.Partition(r, partitions)
	}
	p.dealt++
	return int(p.dealt % uint(partitions))
}
