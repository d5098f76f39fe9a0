//go:build real

package config_test

import (
	"database/sql"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/tests/harness"
)

func TestTheMainExampleAndItsSchemaRunOnKafkaAndMySQL(t *testing.T) {
	k := harness.NewKafka(t)
	dsn, err := mysql.ParseDSN(harness.Env(t, "SLUICE_TEST_MYSQL"))
	require.NoError(t, err)
	dsn.MultiStatements = true
	db, err := sql.Open("mysql", dsn.FormatDSN())
	require.NoError(t, err)
	defer db.Close()
	// Only the names change, since other tests share the servers.
	unique := strings.NewReplacer("events-", k.Name+".events-", "'clean.", "'"+k.Name+".clean.", "'alerts", "'"+k.Name+".alerts", ": etl", ": "+k.Name)
	_, err = db.Exec("CREATE DATABASE " + k.Name + "; USE " + k.Name + "; " + unique.Replace(config.RulesSQL))
	require.NoError(t, err)
	defer db.Exec("DROP DATABASE " + k.Name) //nolint:errcheck // the server is a scratch one
	dsn.DBName, dsn.MultiStatements = k.Name, false
	env := []string{"BROKERS=" + k.Brokers, "RULES_DSN=" + dsn.FormatDSN()}

	web, purchases, alerts, dead := k.Topic("events-web", 1), k.Topic("clean.purchase", 1), k.Topic("alerts", 1), k.Topic("dead", 1)
	k.Topic("events-app", 1)
	const big = `{"event_id":1,"type":"purchase","user":{"id":7},"amount":950}`
	for _, value := range []string{big, `{"type":"heartbeat"}`, `{"broken`} {
		k.Send(&kgo.Record{Topic: web, Value: []byte(value)})
	}
	harness.Run(t, unique.Replace(config.ETL), env...)
	k.AwaitDrained(web)
	assert.Equal(t, []string{`{"id":1,"uid":7}`}, harness.Values(k.Records(purchases)))
	assert.Equal(t, []string{big}, harness.Values(k.Records(alerts)))
	assert.Equal(t, []string{`{"broken`}, harness.Values(k.Records(dead)))

	harness.Start(t, []string{"run", "timed_poll.yaml"}, env...).AwaitLog(`(?m)^big: \S+ -> \S+alerts\nclean: `)
}
