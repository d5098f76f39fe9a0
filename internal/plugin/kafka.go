package plugin

import (
	"errors"
	"fmt"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/sluice/sluice/internal/kafka"
)

// KafkaFields gives the fields that say how to reach a cluster: seed_brokers, client_id, tls and sasl.
func KafkaFields() []*service.ConfigField {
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
			SecretField("password").Description("The password, for PLAIN and SCRAM.").Default(""),
			SecretField("token").Description("The token, for OAUTHBEARER.").Default(""),
			service.NewStringField("token_file").
				Description("A file that holds the OAUTHBEARER token. It is read at each login, so the token can be rotated.").Default(""),
			service.NewStringMapField("extensions").Description("Extensions to send with OAUTHBEARER.").Default(map[string]any{}),
		).Description("Ways to log in, in order of preference.").
			Example([]any{map[string]any{"mechanism": kafka.Scram512, "username": "etl", "password": "${KAFKA_PASSWORD}"}}).
			Default([]any{}).Advanced(),
	}
}

// KafkaConnection reads the fields that KafkaFields gives.
func (f *Fields) KafkaConnection() kafka.Connection {
	conn := kafka.Connection{Seeds: f.CommaList("seed_brokers"), ClientID: get(f, "client_id", f.Conf.FieldString), TLS: f.TLS()}
	if len(conn.Seeds) == 0 {
		f.RefuseLocal("seed_brokers", errors.New("seed_brokers is empty: name at least one broker"))
	}
	for i, login := range get(f, "sasl", f.Conf.FieldObjectList) {
		mechanism, err := parseLogin(login)
		f.CheckLocal(fmt.Sprintf("sasl.%d", i), err)
		conn.SASL = append(conn.SASL, mechanism)
	}
	return conn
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
