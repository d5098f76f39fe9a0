package kafka

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	fetchBytes      = 1 << 20 // as stored, from one broker
	minFetchBytes   = 16 << 10
	fetchBudgetSize = 12 << 20  // decompressed, from all brokers, between two polls
	maxInflated     = 256 << 20 // of one record batch
)

var errOverBudget = errors.New("enough has been decompressed for one poll")

// fetchBudget bounds what fetches decompress to. The client's limits count stored bytes, and a megabyte of zstd
// can hold a gigabyte. A batch that is turned away is fetched again.
type fetchBudget struct {
	spent atomic.Int64
	fetch int32 // bytes that a fetch now asks for
}

func newFetchBudget() *fetchBudget { return &fetchBudget{fetch: fetchBytes} }

func (b *fetchBudget) options() []kgo.Opt {
	return []kgo.Opt{
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{}),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()), // the default skips in silence
		kgo.KeepControlRecords(),                    // so that a position can pass a transaction's marker
		kgo.FetchMaxBytes(fetchBytes), kgo.FetchMaxPartitionBytes(fetchBytes), kgo.FetchMaxWait(time.Second),
		kgo.WithDecompressor(b),
	}
}

// boundedDecompressor is the client's own, which it makes with a limit only for itself.
var boundedDecompressor = sync.OnceValue(func() kgo.Decompressor {
	client, _ := kgo.NewClient(kgo.MaxDecompressBatchBytes(maxInflated))
	defer client.Close()
	return client.OptValue(kgo.WithDecompressor).(kgo.Decompressor)
})

func (b *fetchBudget) Decompress(stored []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	if b.spent.Load() > fetchBudgetSize {
		return nil, errOverBudget
	}
	inflated, err := boundedDecompressor().Decompress(stored, codec)
	b.spent.Add(int64(len(inflated)))
	return inflated, err
}

// renew follows a poll. It sizes the next fetches to fit, so that few batches travel twice.
func (b *fetchBudget) renew(client *kgo.Client) {
	was := b.fetch
	switch spent := b.spent.Swap(0); {
	case spent > fetchBudgetSize:
		b.fetch = max(b.fetch/2, minFetchBytes)
	case spent < fetchBudgetSize/4:
		b.fetch = min(b.fetch*2, fetchBytes)
	}
	if b.fetch != was {
		client.UpdateFetchMaxBytes(b.fetch, b.fetch)
	}
}
