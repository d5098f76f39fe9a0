// Package mongodbpoll registers the mongodb_poll input.
package mongodbpoll

import (
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/plugin"
	"github.com/sluice/sluice/internal/poll"
	"github.com/sluice/sluice/internal/poll/mongosource"
)

func spec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Categories("Services").
		Summary("Runs a find or an aggregation on MongoDB again and again, and emits its documents as plain JSON.").
		Description("Values arrive exactly as stored, with the fields in their order. A server that is down is waited for.")
}

func fields() []*service.ConfigField {
	return append([]*service.ConfigField{
		service.NewStringField("url").Description("The connection string, with any user, password and TLS options.").
			Example("mongodb://etl:${PASSWORD}@mongo:27017/?authSource=admin").Secret(),
		service.NewStringField("database").Description("The database."),
		service.NewStringField("collection").Description("The collection or view."),
		service.NewStringField("filter").Description("Which documents to find, in Extended JSON. Unset, all of them.").
			Example(`{"region": "eu"}`).Optional(),
		service.NewStringField("projection").Description("Which fields to keep, in Extended JSON.").Example(`{"_id": 0}`).Optional(),
		service.NewStringField("sort").Description("The order of the documents, in Extended JSON.").Example(`{"priority": 1}`).Optional(),
		service.NewStringField("pipeline").
			Description("In place of `filter`, `projection` and `sort`, the stages of an aggregation, as an array in Extended JSON.").
			Example(`[{"$group": {"_id": "$country", "users": {"$sum": 1}}}]`).Optional(),
	}, plugin.PollFields()...)
}

func init() {
	plugin.RegisterInput(plugin.Declaration[plugin.Input]{Name: "mongodb_poll", Spec: spec(), Fields: fields(), Read: read})
}

func read(f *plugin.Fields) plugin.Input {
	conf := mongosource.Config{
		URL: f.Required("url"), Database: f.Required("database"), Collection: f.Required("collection"),
		Query: mongosource.Query{Filter: f.Text("filter"), Projection: f.Text("projection"), Sort: f.Text("sort"), Pipeline: f.Text("pipeline")},
	}
	return plugin.Input{Poll: f.Poll(func() (poll.Source, error) { return mongosource.New(conf) })}
}
