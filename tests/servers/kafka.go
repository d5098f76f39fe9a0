package servers

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/tests/process"
)

// KafkaVariable holds the address of a cluster that already runs.
const KafkaVariable = "SLUICE_TEST_KAFKA"

const kafkaPom = `<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>sluice</groupId><artifactId>broker</artifactId><version>1</version>
  <dependencies>
    <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>2.0.20</version></dependency>
    <dependency><groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>%s</version></dependency>
    <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-api</artifactId><version>2.0.20</version></dependency>
  </dependencies>
</project>`

// KafkaVersion gives KAFKA_VERSION, or the default.
func KafkaVersion() string { return cmp.Or(os.Getenv("KAFKA_VERSION"), "4.4.0") }

// FetchKafka installs Kafka in the cache, and gives its class path.
func FetchKafka() (string, error) {
	dir, err := Cached("kafka-"+KafkaVersion(), func(dir string) error { return Maven(dir, fmt.Appendf(nil, kafkaPom, KafkaVersion())) })
	return filepath.Join(dir, "libs", "*"), err
}

// KafkaOptions describe a cluster. The zero value is one small broker that starts quickly.
type KafkaOptions struct {
	Brokers   int      // with 3, topics have replication 3 and min.insync.replicas 2
	Settings  []string // lines of server.properties, which override ours
	Listeners []string // more listeners, as "NAME://host:port", for one broker
	FullSpeed bool     // a large heap and the optimising compiler, for measurements
	Cores     string   // as taskset takes them
}

// Kafka is a running cluster. Each broker is a controller too, and its node id is its index.
type Kafka struct {
	Brokers     []*Server
	controllers []process.Port
}

// StartKafka runs an empty cluster.
func StartKafka(options KafkaOptions) (*Kafka, error) {
	k := &Kafka{}
	if err := k.start(options); err != nil {
		k.Close()
		return nil, err
	}
	return k, nil
}

func (k *Kafka) start(options KafkaOptions) error {
	classPath, err := FetchKafka()
	if err != nil {
		return err
	}
	for range max(1, options.Brokers) {
		broker, err := newServer("kafka")
		if err != nil {
			return err
		}
		k.Brokers = append(k.Brokers, broker)
		controller, err := process.ReservePort()
		if err != nil {
			return err
		}
		k.controllers = append(k.controllers, controller)
	}
	java := []string{"java", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", classPath}
	quick := slices.Concat(java, []string{"-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"})
	serve := quick
	if options.FullSpeed {
		serve = slices.Concat(java, []string{"-Xmx1g"})
	}
	clusterID := rand.Text()[:21] + "A" // 16 bytes in base64
	var starting errgroup.Group
	for id, broker := range k.Brokers {
		file := broker.path("server.properties")
		broker.command = func() *exec.Cmd {
			return process.Pinned(options.Cores, slices.Concat(serve, []string{"kafka.Kafka", file})...)
		}
		broker.probe = func(ctx context.Context) error { return joined(ctx, broker, int32(id)) }
		starting.Go(func() error {
			if err := os.WriteFile(file, []byte(k.properties(id, options)), 0o600); err != nil {
				return err
			}
			format := []string{"kafka.tools.StorageTool", "format", "-t", clusterID, "-c", file}
			if err := Run(process.Pinned("", slices.Concat(quick, format)...)); err != nil {
				return err
			}
			return broker.Start()
		})
	}
	return starting.Wait()
}

func (k *Kafka) properties(id int, options KafkaOptions) string {
	var voters []string
	for i, port := range k.controllers {
		voters = append(voters, fmt.Sprintf("%d@%s", i, port.Addr()))
	}
	listeners := strings.Join(append([]string{"PLAINTEXT://" + k.Brokers[id].Port.Addr()}, options.Listeners...), ",")
	copies, inSync := len(k.Brokers), len(k.Brokers)/2+1
	return strings.Join(append([]string{
		"process.roles=broker,controller",
		fmt.Sprint("node.id=", id),
		"controller.quorum.voters=" + strings.Join(voters, ","),
		"controller.listener.names=CONTROLLER",
		"listeners=" + listeners + ",CONTROLLER://" + k.controllers[id].Addr(),
		"advertised.listeners=" + listeners,
		"log.dirs=" + k.Brokers[id].path("data"),
		"auto.create.topics.enable=false",
		"group.initial.rebalance.delay.ms=0",
		"log.cleaner.dedupe.buffer.size=8388608",
		"log.segment.delete.delay.ms=1000",
		"offsets.topic.num.partitions=3",
		"transaction.state.log.num.partitions=3",
		fmt.Sprint("default.replication.factor=", copies),
		fmt.Sprint("offsets.topic.replication.factor=", copies),
		fmt.Sprint("transaction.state.log.replication.factor=", copies),
		fmt.Sprint("min.insync.replicas=", inSync),
		fmt.Sprint("transaction.state.log.min.isr=", inSync),
	}, options.Settings...), "\n")
}

// joined says whether a broker lists itself, which it does once the controller has let it in.
func joined(ctx context.Context, broker *Server, id int32) error {
	if err := broker.dial(ctx); err != nil {
		return err
	}
	admin, err := kadm.NewOptClient(kgo.SeedBrokers(broker.Port.Addr()))
	if err != nil {
		return err
	}
	defer admin.Close()
	brokers, err := admin.ListBrokers(ctx)
	if err == nil && !slices.Contains(brokers.NodeIDs(), id) {
		return fmt.Errorf("broker %d has not joined", id)
	}
	return err
}

// Addrs gives each broker's host:port.
func (k *Kafka) Addrs() (addrs []string) {
	for _, broker := range k.Brokers {
		addrs = append(addrs, broker.Port.Addr())
	}
	return addrs
}

// Close kills the brokers and deletes their data.
func (k *Kafka) Close() {
	for _, broker := range k.Brokers {
		broker.Close()
	}
	for _, port := range k.controllers {
		port.Release()
	}
}
