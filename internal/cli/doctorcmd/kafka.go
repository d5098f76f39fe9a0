package doctorcmd

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/configfile"
	"github.com/sluice/sluice/internal/doctor"
	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/kafka/kafkaspec"
	"github.com/sluice/sluice/internal/safety"
)

// source is a kafka_txn input whose cluster has answered.
type source struct {
	doctor.Reader
	doctor.Sources
	cluster     string
	atLeastOnce bool
}

func (v *visit) checkKafka(ctx context.Context) {
	var sources []source
	for _, input := range safety.Readers(v.config) {
		v.onCluster(ctx, input, func(ctx context.Context, cluster *doctor.Cluster, conf *service.ParsedConfig) error {
			found, err := v.checkInput(ctx, cluster, conf)
			if err == nil {
				sources = append(sources, found)
			}
			return err
		})
	}
	for _, output := range safety.Writers(v.config) {
		v.onCluster(ctx, output, func(ctx context.Context, cluster *doctor.Cluster, conf *service.ParsedConfig) error {
			return v.checkOutput(ctx, cluster, output, conf, sources)
		})
	}
}

// onCluster calls check if the component's cluster answers. An error from it is one in the config.
func (v *visit) onCluster(ctx context.Context, component *configfile.Component, check func(context.Context, *doctor.Cluster, *service.ParsedConfig) error) {
	if !complete(component) {
		return
	}
	v.report.Section("Kafka of %s", component)
	ctx, cancel := context.WithTimeout(ctx, v.timeout)
	defer cancel()
	err := func() error {
		conf, err := component.Parsed()
		if err != nil {
			return err
		}
		conn, err := kafkaspec.Parse(conf)
		if err != nil {
			return err
		}
		cluster := doctor.Reach(ctx, v.report, conn)
		if cluster == nil {
			return nil
		}
		defer cluster.Close()
		return check(ctx, cluster, conf)
	}()
	if err != nil {
		v.report.Fault(err.Error(), mendConfig)
	}
}

func (v *visit) checkInput(ctx context.Context, cluster *doctor.Cluster, conf *service.ParsedConfig) (source, error) {
	subscription, err := kafkaspec.Subscription(conf)
	if err != nil {
		return source{}, err
	}
	fields := kafkaspec.Reader{Conf: conf}
	s := source{
		Reader:  doctor.Reader{Reads: subscription.Includes, Group: fields.Required("consumer_group")},
		cluster: cluster.ID, atLeastOnce: fields.Text("delivery") == "at_least_once",
	}
	if !fields.Flag("regexp_topics") {
		s.Topics, _ = kafkaspec.CommaList(conf, "topics") // Subscription has read them
	}
	if fields.Err != nil {
		return s, fields.Err
	}
	s.Sources = cluster.CheckReader(ctx, s.Reader)
	for _, topic := range s.Readable {
		if v.named != nil && !v.named(topic) {
			v.report.Fault(fmt.Sprintf("no rule names source topic %s, so its records fail", topic),
				"Add a rule whose source_topic matches it; to drop them all, add a disabled one.")
		}
	}
	return s, nil
}

func (v *visit) checkOutput(ctx context.Context, cluster *doctor.Cluster, output *configfile.Component, conf *service.ParsedConfig, sources []source) error {
	fields := kafkaspec.Reader{Conf: conf}
	allowed, err := kafkaspec.CommaList(conf, "allowed_topics")
	fields.Check("allowed_topics", err)
	w := doctor.Writer{
		TransactionalID: fields.Required("transactional_id"), Timeout: fields.Duration("transaction_timeout", time.Second, 24*time.Hour),
		Allowed: allowed, Creates: fields.Flag("allow_auto_topic_creation"), DeadLetterTopic: fields.Text("dead_letter_topic"),
	}
	if fields.Err != nil {
		return fields.Err
	}
	switch topic := output.Text("topic"); {
	case topic == "" && output == v.config.Output: // under a switch, a rule's records may go elsewhere
		w.Targets = slices.Compact(slices.Sorted(slices.Values(v.targets)))
		w.Templates = slices.Compact(slices.Sorted(slices.Values(v.templated)))
	case strings.Contains(topic, "${!"):
		w.Templates = []string{topic}
	case topic != "":
		w.Targets = []string{topic}
	}
	for _, s := range sources {
		if s.cluster == cluster.ID {
			w.Group, w.Reads, w.Sources = s.Group, s.Reads, s.Sources
		} else if !s.atLeastOnce {
			v.report.Fault(fmt.Sprintf("the input is on cluster %s, and its offsets cannot commit in a transaction of this one", s.cluster),
				"Use one cluster, or accept duplicates with delivery: at_least_once on the input.")
		}
	}
	cluster.CheckWriter(ctx, w)
	return v.checkCursors(ctx, cluster, output)
}

// checkCursors examines the topic of each poll that commits its cursor with the output.
func (v *visit) checkCursors(ctx context.Context, cluster *doctor.Cluster, output *configfile.Component) error {
	for _, input := range v.config.Find(configfile.Input, safety.Polls...) {
		if output.Label == "" || input.Text("cursor", "commit_with") != output.Label || !complete(input) {
			continue
		}
		conf, err := input.Parsed()
		if err != nil {
			return err
		}
		topic, err := conf.FieldString("cursor", "topic")
		if err != nil {
			return err
		}
		cluster.CheckCursor(ctx, topic, kafka.Cursor{Topic: topic, Key: input.Label}.Group())
	}
	return nil
}
