package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/tests/process"
	"github.com/sluice/sluice/tests/servers"
	"github.com/sluice/sluice/tests/topics"
	"github.com/sluice/sluice/tests/workload"
)

const rigCore, contenderCore, bothCores = "0", "1", "0,1"

// A lab is what all trials share.
type lab struct {
	ctx    context.Context
	rows   *regexp.Regexp
	dir    string
	sluice string
	kafka  *servers.Kafka
	client *topics.Client

	backlogs map[string]bool
	serial   int
	warm     bool
}

func (l *lab) open() (err error) {
	l.backlogs = map[string]bool{}
	if l.dir, err = os.MkdirTemp("", "sluice-bench-"); err != nil {
		return err
	}
	if l.sluice, err = process.Sluice(); err != nil {
		return err
	}
	if l.kafka, err = servers.StartKafka(servers.KafkaOptions{FullSpeed: true, Cores: rigCore}); err != nil {
		return err
	}
	l.client, err = topics.Connect(l.kafka.Addrs())
	return err
}

func (l *lab) close() {
	if l.client != nil {
		l.client.Close()
	}
	if l.kafka != nil {
		l.kafka.Close()
	}
	_ = os.RemoveAll(l.dir)
}

// unique gives a name for a group, a prefix or a file.
func (l *lab) unique() string {
	l.serial++
	return fmt.Sprintf("run%04d", l.serial)
}

func (l *lab) file(extension string) string { return filepath.Join(l.dir, l.unique()+extension) }

var codecs = map[string]kgo.CompressionCodec{
	"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(), "lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
}

// backlog gives the prefix of topics that hold the first n records of a feed. They are written once.
func (l *lab) backlog(feed workload.Feed, n int, codec string) (string, error) {
	prefix := fmt.Sprintf("%s-%d-%s.", feed.Name, n, codec)
	if l.backlogs[prefix] {
		return prefix, nil
	}
	l.backlogs[prefix] = true
	return prefix, l.fill(feed, prefix, n, codec)
}

// fill writes batches as a busy producer would: about 256 KiB, or one record where that is larger.
func (l *lab) fill(feed workload.Feed, prefix string, n int, codec string) error {
	producer, err := topics.Connect(l.kafka.Addrs(), kgo.ProducerBatchCompression(codecs[codec]), kgo.ProducerLinger(20*time.Millisecond),
		kgo.ProducerBatchMaxBytes(int32(max(256<<10, len(feed.Value(0))*3/2))), kgo.MaxBufferedBytes(256<<20), kgo.MaxBufferedRecords(100_000))
	if err != nil {
		return err
	}
	defer producer.Close()
	if err := producer.Create(l.ctx, feed.Partitions, nil, workload.Prefixed(prefix, feed.Topics)...); err != nil {
		return err
	}
	return feed.Send(l.ctx, producer.Client, prefix, 0, n, nil)
}

// pinSelf moves this program, which uses both cores between measurements and one during them.
func pinSelf(cores string) error {
	return servers.Run(exec.Command("taskset", "-a", "-p", "-c", cores, strconv.Itoa(os.Getpid())))
}
