package doctorcmd

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice/sluice/internal/cli/cmdutil"
	"github.com/sluice/sluice/internal/kafka"
)

// patience bounds each question, so that a broker that never answers is a finding too.
const patience = 5 * time.Second

// cluster is a cluster that has answered.
type cluster struct {
	ID string

	report  *report
	client  *kgo.Client
	admin   *kadm.Client
	brokers int
	broker  int32 // one that answers
}

// reach tries each seed, and then each broker under the address that it advertises. It gives nil if none answers.
func reach(ctx context.Context, r *report, conn kafka.Connection) *cluster {
	var meta *kmsg.MetadataResponse
	var answering []string
	var silent []problem
	for _, seed := range conn.Seeds {
		answer, err := greet(ctx, conn, seed)
		if err != nil {
			silent = append(silent, diagnose(ctx, conn, seed, err))
			continue
		}
		if meta != nil && clusterID(meta) != clusterID(answer) {
			r.Fault(fmt.Sprintf("%s and %s belong to different clusters", answering[0], seed), "List the brokers of one cluster in seed_brokers.")
			return nil
		}
		meta, answering = answer, append(answering, seed)
	}
	for _, p := range silent {
		if meta == nil {
			r.Fault(p.finding, p.remedy)
		} else {
			r.Warn(p.finding, p.remedy)
		}
	}
	if meta == nil {
		return nil
	}
	r.OK("%s answers%s: cluster %s, with %s", few(answering), security(conn), clusterID(meta), cmdutil.Count(len(meta.Brokers), "broker"))

	c := &cluster{ID: clusterID(meta), report: r, brokers: len(meta.Brokers), broker: -1}
	for _, broker := range meta.Brokers {
		address := net.JoinHostPort(broker.Host, strconv.Itoa(int(broker.Port)))
		if _, err := greet(ctx, conn, address); err != nil {
			r.Fault(fmt.Sprintf("broker %d tells clients to use %s, and %s", broker.NodeID, address, diagnose(ctx, conn, address, err).finding),
				"If the broker is up, set its advertised.listeners to an address that this machine can reach.")
		} else {
			c.broker = broker.NodeID
		}
	}
	if c.broker < 0 {
		return nil
	}
	conn.Seeds = answering
	c.client, _ = newClient(conn) // greet has made one with the same options
	c.admin = kadm.NewClient(c.client)
	return c
}

// Close ends the connections.
func (c *cluster) Close() { c.client.Close() }

func newClient(conn kafka.Connection) (*kgo.Client, error) {
	return kgo.NewClient(conn.Options(kgo.RequestRetries(2), kgo.RetryTimeout(patience), kgo.RequestTimeoutOverhead(patience))...)
}

// greet asks one address for the cluster's brokers, which takes a connection, a handshake and a login.
func greet(ctx context.Context, conn kafka.Connection, address string) (*kmsg.MetadataResponse, error) {
	conn.Seeds = []string{address}
	client, err := newClient(conn)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{}
	return request.RequestWith(ctx, client.SeedBrokers()[0])
}

func clusterID(meta *kmsg.MetadataResponse) string { return *cmp.Or(meta.ClusterID, new(string)) }

func security(conn kafka.Connection) (text string) {
	if conn.TLS != nil {
		text = " over TLS"
	}
	if len(conn.SASL) > 0 {
		text += " after a SASL login"
	}
	return text
}

// unchecked notes a question that got no usable answer.
func (c *cluster) unchecked(what string, err error) {
	c.report.Warn(fmt.Sprintf("%s could not be checked: %v", what, err), "Run this again; if it persists, the brokers' logs say why.")
}

// grant gives the remedy for a missing ACL.
func grant(operation, resource string) string {
	return fmt.Sprintf("Grant it: kafka-acls.sh --bootstrap-server BROKER --add --allow-principal User:NAME --operation %s %s", operation, resource)
}
