// Package mongodbpoll registers the mongodb_poll input.
package mongodbpoll

import (
	"context"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/kafka/kafkaspec"
	"github.com/sluice/sluice/internal/poll/mongosource"
	"github.com/sluice/sluice/internal/poll/pollinput"
)

func spec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Categories("Services").
		Summary("Runs a find or an aggregation on MongoDB again and again, and emits its documents as plain JSON.").
		Description("Values arrive exactly as stored, with the fields in their order. A server that is down is waited for.").
		Fields(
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
		).
		Fields(pollinput.Fields()...)
}

func init() {
	service.MustRegisterBatchInput("mongodb_poll", spec(), func(conf *service.ParsedConfig, _ *service.Resources) (service.BatchInput, error) {
		source, err := newSource(conf)
		if err != nil {
			return nil, err
		}
		return pollinput.New(conf, source)
	})
}

func newSource(conf *service.ParsedConfig) (*mongosource.Source, error) {
	fields := kafkaspec.Reader{Conf: conf}
	c := mongosource.Config{
		URL: fields.Required("url"), Database: fields.Required("database"), Collection: fields.Required("collection"),
		Query: mongosource.Query{
			Filter: fields.Optional("filter"), Projection: fields.Optional("projection"), Sort: fields.Optional("sort"),
			Pipeline: fields.Optional("pipeline"),
		},
	}
	if fields.Err != nil {
		return nil, fields.Err
	}
	return mongosource.New(c)
}

// Check tries the config of a mongodb_poll input against its server, and changes nothing.
func Check(ctx context.Context, conf *service.ParsedConfig) error {
	source, err := newSource(conf)
	if err != nil {
		return err
	}
	return pollinput.Check(ctx, conf, source)
}
