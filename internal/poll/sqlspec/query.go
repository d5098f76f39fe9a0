// Package sqlspec declares and reads the fields of sql_poll, for the input and for the commands that act on it.
package sqlspec

import (
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/kafka/kafkaspec"
	"github.com/sluice/sluice/internal/poll/sqlsource"
	"github.com/sluice/sluice/internal/sql"
)

// QueryFields gives driver, dsn, query and args_mapping.
func QueryFields() []*service.ConfigField {
	return []*service.ConfigField{
		service.NewStringEnumField("driver", sql.MySQL, sql.Postgres, sql.SQLite).
			Description("The kind of database. MariaDB uses `mysql`."),
		service.NewStringField("dsn").Description("Where the database is and how to log in, in the driver's own form.").
			Example("etl:${PASSWORD}@tcp(db:3306)/shop").Example("postgres://etl:${PASSWORD}@db:5432/shop").Example("./shop.db").
			Secret(),
		service.NewStringField("query").
			Description("The SELECT to run. Its placeholders are `?`, or `$1`, `$2` and so on in PostgreSQL. With a `cursor`, leave out ORDER BY and LIMIT: the input adds its own.").
			Example("SELECT * FROM rules"),
		service.NewBloblangField("args_mapping").
			Description("A mapping that gives the values of the query's placeholders as an array. It runs before each poll.").
			Example(`root = [ env("REGION") ]`).Optional(),
	}
}

// ParseQuery reads the fields that QueryFields declares.
func ParseQuery(conf *service.ParsedConfig) (*sqlsource.Query, error) {
	fields := kafkaspec.Reader{Conf: conf}
	c := sqlsource.Config{Driver: fields.Text("driver"), DSN: fields.Required("dsn"), Query: fields.Text("query")}
	if fields.Err != nil {
		return nil, fields.Err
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
