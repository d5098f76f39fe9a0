// Copy is the benchmark's ceiling for pass-through: franz-go alone, copying records in transactions.
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const commitEvery = 500 * time.Millisecond

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	running, cancel := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer cancel()
	session, err := kgo.NewGroupTransactSession(
		kgo.SeedBrokers(os.Getenv("BROKERS")), kgo.ConsumeTopics(strings.Split(os.Getenv("SOURCES"), ",")...),
		kgo.ConsumerGroup(os.Getenv("GROUP")), kgo.TransactionalID(os.Getenv("GROUP")), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.DefaultProduceTopic(os.Getenv("OUT")+"out"), kgo.ProducerBatchCompression(kgo.Lz4Compression()),
		kgo.MaxBufferedRecords(50_000), kgo.MetadataMinAge(10*time.Millisecond), // the wait after CONCURRENT_TRANSACTIONS
	)
	if err != nil {
		return err
	}
	defer session.Close()
	for err == nil && running.Err() == nil {
		err = transact(running, session)
	}
	return err
}

func transact(running context.Context, session *kgo.GroupTransactSession) error {
	if err := session.Begin(); err != nil {
		return err
	}
	open, cancel := context.WithTimeout(running, commitEvery)
	defer cancel()
	ctx := context.Background()
	for open.Err() == nil {
		session.PollRecords(open, 10_000).EachRecord(func(r *kgo.Record) {
			r.Topic = ""
			session.Produce(ctx, r, func(_ *kgo.Record, err error) {
				if err != nil {
					log.Fatal(err)
				}
			})
		})
	}
	committed, err := session.End(ctx, kgo.TryCommit)
	if err == nil && !committed {
		return errors.New("a transaction was aborted")
	}
	return err
}
