// Package kafkaspec declares the config fields that say how to reach a cluster, once for every component.
package kafkaspec

import (
	"errors"
	"fmt"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/sluice/sluice/internal/fieldspec"
	"github.com/sluice/sluice/internal/kafka"
)

// Fields gives seed_brokers, client_id, tls and sasl.
func Fields() []*service.ConfigField {
	return []*service.ConfigField{
		service.NewStringListField("seed_brokers").
			Description("Brokers to start from, as `host:port`. An entry may hold several, separated by commas.").
			Example([]string{"localhost:9092"}).Example([]string{"${BROKERS}"}),
		service.NewStringField("client_id").Description("The name that brokers log and apply quotas to.").
			Default("sluice").Advanced(),
		service.NewTLSToggledField("tls"),
		service.NewObjectListField("sasl",
			service.NewStringEnumField("mechanism", kafka.Plain, kafka.Scram256, kafka.Scram512, kafka.OAuthBearer).
				Description("The SASL mechanism."),
			service.NewStringField("username").Description("The user, for PLAIN and SCRAM.").Default(""),
			fieldspec.Secret("password").Description("The password, for PLAIN and SCRAM.").Default(""),
			fieldspec.Secret("token").Description("The token, for OAUTHBEARER.").Default(""),
			service.NewStringField("token_file").
				Description("A file that holds the OAUTHBEARER token. It is read at each login, so the token can be rotated.").Default(""),
			service.NewStringMapField("extensions").Description("Extensions to send with OAUTHBEARER.").Default(map[string]any{}),
		).Description("Ways to log in, in order of preference.").
			Example([]any{map[string]any{"mechanism": kafka.Scram512, "username": "etl", "password": "${KAFKA_PASSWORD}"}}).
			Default([]any{}).Advanced(),
	}
}

// Parse reads the fields that Fields declares.
func Parse(conf *service.ParsedConfig) (conn kafka.Connection, err error) {
	if conn.Seeds, err = CommaList(conf, "seed_brokers"); err != nil {
		return conn, err
	}
	if len(conn.Seeds) == 0 {
		return conn, errors.New("seed_brokers is empty: name at least one broker")
	}
	if conn.ClientID, err = conf.FieldString("client_id"); err != nil {
		return conn, err
	}
	tlsConf, enabled, err := conf.FieldTLSToggled("tls")
	if err != nil {
		return conn, fmt.Errorf("tls: %w", err)
	}
	if enabled {
		conn.TLS = tlsConf
	}
	logins, err := conf.FieldObjectList("sasl")
	if err != nil {
		return conn, err
	}
	for i, login := range logins {
		mechanism, err := parseLogin(login)
		if err != nil {
			return conn, fmt.Errorf("sasl.%d: %w", i, err)
		}
		conn.SASL = append(conn.SASL, mechanism)
	}
	return conn, nil
}

func parseLogin(conf *service.ParsedConfig) (_ sasl.Mechanism, err error) {
	var c kafka.Credentials
	texts := map[string]*string{"mechanism": &c.Name, "username": &c.Username, "password": &c.Password, "token": &c.Token, "token_file": &c.TokenFile}
	for field, into := range texts {
		if *into, err = conf.FieldString(field); err != nil {
			return nil, err
		}
	}
	if c.Extensions, err = conf.FieldStringMap("extensions"); err != nil {
		return nil, err
	}
	return c.Mechanism()
}

// CommaList reads a list whose entries may hold several values, as one environment variable would give them.
func CommaList(conf *service.ParsedConfig, field string) ([]string, error) {
	entries, err := conf.FieldStringList(field)
	return strings.Fields(strings.ReplaceAll(strings.Join(entries, ","), ",", " ")), err
}

// Subscription reads the topics and regexp_topics of a kafka_txn input.
func Subscription(conf *service.ParsedConfig) (kafka.Subscription, error) {
	fields := Reader{Conf: conf}
	patterns := fields.Flag("regexp_topics")
	topics, err := CommaList(conf, "topics")
	if patterns { // in which a comma has a meaning
		topics, err = conf.FieldStringList("topics")
	}
	fields.Check("topics", err)
	subscription, err := kafka.Subscribe(topics, patterns)
	fields.Check("topics", err)
	return subscription, fields.Err
}
