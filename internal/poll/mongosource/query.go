package mongosource

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// Query is a find, or else a Pipeline. Each part is Extended JSON, or empty.
type Query struct {
	Filter, Projection, Sort string
	Pipeline                 string
}

// opener runs a query. With a nil hint, the server chooses its plan.
type opener func(ctx context.Context, collection *mongo.Collection, hint any) (*mongo.Cursor, error)

func (q Query) compile() (opener, error) {
	if q.Pipeline == "" {
		return q.compileFind()
	}
	if q.Filter+q.Projection+q.Sort != "" {
		return nil, errors.New("pipeline takes the place of filter, projection and sort: write them as its stages")
	}
	var stages []bson.D
	if err := parse("pipeline", q.Pipeline, &stages); err != nil {
		return nil, err
	}
	for _, stage := range stages {
		if len(stage) > 0 && (stage[0].Key == "$out" || stage[0].Key == "$merge") {
			return nil, fmt.Errorf("pipeline: %s would write at each poll, and gives no rows", stage[0].Key)
		}
	}
	return func(ctx context.Context, collection *mongo.Collection, hint any) (*mongo.Cursor, error) {
		return collection.Aggregate(ctx, stages, options.Aggregate().SetHint(hint))
	}, nil
}

func (q Query) compileFind() (opener, error) {
	var filter, projection, sort bson.D
	err := errors.Join(
		parse("filter", cmp.Or(q.Filter, "{}"), &filter),
		parse("projection", cmp.Or(q.Projection, "{}"), &projection),
		parse("sort", cmp.Or(q.Sort, "{}"), &sort),
	)
	return func(ctx context.Context, collection *mongo.Collection, hint any) (*mongo.Cursor, error) {
		return collection.Find(ctx, filter, options.Find().SetProjection(projection).SetSort(sort).SetHint(hint))
	}, err
}

func parse(field, text string, into any) error {
	// The driver's parser stops after the first value, and would ignore the rest.
	err := json.Unmarshal([]byte(text), new(json.RawMessage))
	if err == nil {
		err = bson.UnmarshalExtJSON([]byte(text), false, into)
	}
	if err != nil {
		return fmt.Errorf(`%s is not Extended JSON, in which names have double quotes and a date is {"$date": "2026-01-01T00:00:00Z"}: %w`, field, err)
	}
	return nil
}
