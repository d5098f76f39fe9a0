package topics

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Consumer gives a read_committed consumer that starts at the beginning of the topics.
func (c *Client) Consumer(names []string, options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(c.Seeds...), kgo.ConsumeTopics(names...), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.FetchMaxWait(250 * time.Millisecond), kgo.MetadataMinAge(100 * time.Millisecond),
	}, options...)...)
}

// Read visits every committed record up to the topics' present ends, in order within each partition.
// It waits for the outcome of open transactions, so no period of silence has to stand for the end.
func (c *Client) Read(ctx context.Context, names []string, visit func(*kgo.Record)) error {
	ends, err := c.Ends(ctx, names...)
	if err != nil {
		return err
	}
	type partition struct {
		topic  string
		number int32
	}
	unread := map[partition]int64{}
	ends.Each(func(end kadm.ListedOffset) {
		if end.Offset > 0 {
			unread[partition{end.Topic, end.Partition}] = end.Offset
		}
	})
	consumer, err := c.Consumer(names, kgo.KeepControlRecords()) // a partition's last offset is often a transaction marker
	if err != nil {
		return err
	}
	defer consumer.Close()
	for len(unread) > 0 {
		fetches := consumer.PollFetches(ctx)
		if ctx.Err() != nil {
			return fmt.Errorf("a transaction is still open, or a broker down, before the ends %v: %w", unread, ctx.Err())
		}
		fetches.EachPartition(func(p kgo.FetchTopicPartition) {
			for _, r := range p.Records {
				if !r.Attrs.IsControl() {
					visit(r)
				}
			}
			if at := (partition{p.Topic, p.Partition}); len(p.Records) > 0 && p.Records[len(p.Records)-1].Offset+1 >= unread[at] {
				delete(unread, at)
			}
		})
	}
	return nil
}
