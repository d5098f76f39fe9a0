// Package sqlpoll registers the sql_poll input.
package sqlpoll

import (
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/plugin"
	"github.com/sluice/sluice/internal/poll"
	"github.com/sluice/sluice/internal/poll/sqlsource"
	"github.com/sluice/sluice/internal/sql"
)

func spec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Categories("Services").
		Summary("Runs a query on MySQL, PostgreSQL or SQLite again and again, and emits its rows as JSON.").
		Description("Each poll emits every row, or with a `cursor` only the new and changed ones. Values arrive exactly as stored, with the columns in their order. A database that is down is waited for.")
}

func fields() []*service.ConfigField {
	return slices.Concat([]*service.ConfigField{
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
	}, plugin.PollFields(), []*service.ConfigField{cursorField()})
}

func init() {
	plugin.RegisterInput(plugin.Declaration[plugin.Input]{Name: "sql_poll", Spec: spec(), Fields: fields(), Read: read})
}

func read(f *plugin.Fields) plugin.Input {
	conf := sqlsource.Config{Driver: f.Text("driver"), DSN: f.Required("dsn"), Query: f.Text("query")}
	cursor, delay := readCursor(f)
	location := readTimeZone(f)
	settings := f.Poll(func() (poll.Source, error) {
		if f.Has("args_mapping") {
			mapping, err := f.Conf.FieldBloblang("args_mapping")
			if err != nil {
				return nil, err
			}
			conf.Args = func() ([]any, error) { return queryArgs(mapping) }
		}
		query, err := sqlsource.NewQuery(conf)
		if err != nil || cursor == nil {
			return query, err
		}
		return sqlsource.NewIncremental(query, cursor.Columns, delay).InZone(location, f.Conf.Resources().Logger()), nil
	})
	settings.Cursor = cursor
	return plugin.Input{Poll: settings}
}
