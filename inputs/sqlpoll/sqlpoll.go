// Package sqlpoll registers the sql_poll input.
package sqlpoll

import (
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/poll/pollinput"
	"github.com/sluice/sluice/internal/poll/sqlsource"
)

func spec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Categories("Services").
		Summary("Runs a query on MySQL, PostgreSQL or SQLite again and again, and emits its rows as JSON.").
		Description("Values arrive exactly as stored, with the columns in their order. A database that is down is waited for.").
		Fields(
			service.NewStringEnumField("driver", sqlsource.MySQL, sqlsource.Postgres, sqlsource.SQLite).
				Description("The kind of database. MariaDB uses `mysql`."),
			service.NewStringField("dsn").Description("Where the database is and how to log in, in the driver's own form.").
				Example("etl:${PASSWORD}@tcp(db:3306)/shop").Example("postgres://etl:${PASSWORD}@db:5432/shop").Example("./shop.db").
				Secret(),
			service.NewStringField("query").Description("The SELECT to run. Its placeholders are `?`, or `$1`, `$2` and so on in PostgreSQL.").
				Example("SELECT * FROM rules"),
			service.NewBloblangField("args_mapping").
				Description("A mapping that gives the values of the query's placeholders as an array. It runs before each poll.").
				Example(`root = [ env("REGION") ]`).Optional(),
		).
		Fields(pollinput.Fields()...)
}

func init() {
	service.MustRegisterBatchInput("sql_poll", spec(), newInput)
}

func newInput(conf *service.ParsedConfig, _ *service.Resources) (service.BatchInput, error) {
	query, err := parseQuery(conf)
	if err != nil {
		return nil, err
	}
	return pollinput.New(conf, query)
}

func parseQuery(conf *service.ParsedConfig) (_ *sqlsource.Query, err error) {
	var c sqlsource.Config
	for field, into := range map[string]*string{"driver": &c.Driver, "dsn": &c.DSN, "query": &c.Query} {
		if *into, err = conf.FieldString(field); err != nil {
			return nil, err
		}
	}
	if conf.Contains("args_mapping") {
		mapping, err := conf.FieldBloblang("args_mapping")
		if err != nil {
			return nil, err
		}
		c.Args = func() ([]any, error) { return queryArgs(mapping) }
	}
	return sqlsource.NewQuery(c)
}
