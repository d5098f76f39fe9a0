// Package mongosource polls a MongoDB collection with a find or an aggregation.
package mongosource

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readconcern"

	"github.com/sluice/sluice/internal/poll"
	"github.com/sluice/sluice/internal/poll/dberr"
)

const (
	// findServerWithin is shorter than the poll's timeout, so that the log shows why no server was found.
	findServerWithin = 5 * time.Second
	cleanUpWithin    = 300 * time.Millisecond

	// These are error codes of the server.
	snapshotTooOld = 239
	noQueryPlan    = 291
)

// Config names a collection and what to read from it.
type Config struct {
	URL, Database, Collection string
	Query
}

// Source reads every document of its query at each poll.
type Source struct {
	conf   Config
	open   opener
	client *mongo.Client // It is nil until the first use.

	outlastsSnapshots bool // A poll has taken longer than the server keeps its history.
}

// New checks the config. It does not connect yet.
func New(conf Config) (*Source, error) {
	open, err := conf.compile()
	if err != nil {
		return nil, err
	}
	if _, err := clientOptions(conf.URL); err != nil && !errors.Is(err, dberr.ErrUnreachable) {
		return nil, err
	}
	return &Source{conf: conf, open: open}, nil
}

// clientOptions parses the URL. A mongodb+srv URL needs a DNS lookup, whose failure may be temporary.
func clientOptions(url string) (*options.ClientOptions, error) {
	bad := dberr.BadAddress("url", "mongodb://user:password@host:27017/?option=value"+dberr.EscapeHint)
	if dberr.SpillsPassword(url) {
		return nil, bad
	}
	opts := options.Client().SetAppName("sluice").SetServerSelectionTimeout(findServerWithin).ApplyURI(url)
	if err := opts.Validate(); err != nil {
		if lookup, ok := errors.AsType[*net.DNSError](err); ok {
			return nil, fmt.Errorf("%w: %w", dberr.ErrUnreachable, lookup)
		}
		return nil, bad
	}
	return opts, nil
}

// Poll implements poll.Source.
func (s *Source) Poll(ctx context.Context, out *poll.Rows) error {
	return s.read(ctx, func(documents *mongo.Cursor) (err error) {
		var row []byte
		for err == nil && documents.Next(ctx) {
			if row, err = appendDocument(row[:0], documents.Current); err == nil {
				err = out.Add(row)
			}
		}
		return err
	})
}

// Check implements poll.Source.
func (s *Source) Check(ctx context.Context) error {
	return s.read(ctx, func(*mongo.Cursor) error { return nil })
}

func (s *Source) read(ctx context.Context, each func(*mongo.Cursor) error) error {
	if err := s.connect(ctx); err != nil {
		return err
	}
	documents, err := s.openStable(ctx)
	if err != nil {
		return err
	}
	defer cleanUp(documents.Close)
	if documents.RemainingBatchLength() == 0 {
		if err := s.refuseMissing(ctx); err != nil {
			return err
		}
	}
	if err := each(documents); err != nil {
		return err
	}
	if failure, ok := errors.AsType[mongo.ServerError](documents.Err()); ok && failure.HasErrorCode(snapshotTooOld) {
		s.outlastsSnapshots = true
	}
	return documents.Err()
}

// openStable runs the query so that it meets each document once. A plain scan of an index misses or repeats a document
// that an update moves in it meanwhile. A replica set can read as of one moment. Any other server must read in the
// order of storage, in which no document moves.
func (s *Source) openStable(ctx context.Context) (*mongo.Cursor, error) {
	collection := s.client.Database(s.conf.Database).Collection(s.conf.Collection)
	if !s.outlastsSnapshots {
		documents, err := s.open(ctx, collection.Clone(options.Collection().SetReadConcern(readconcern.Snapshot())), nil)
		if _, refused := errors.AsType[mongo.ServerError](err); !refused {
			return documents, err
		}
	}
	documents, err := s.open(ctx, collection, bson.D{{Key: "$natural", Value: 1}})
	if failure, ok := errors.AsType[mongo.ServerError](err); ok && (failure.HasErrorMessage("hint") || failure.HasErrorCode(noQueryPlan)) {
		return nil, &dberr.Fault{
			Cause:  "the query needs an index, and this server cannot read one without missing documents that change meanwhile: " + err.Error(),
			Remedy: "run the server as a replica set, which may have a single member",
		}
	}
	return documents, err
}

// refuseMissing fails if the collection does not exist. The server treats a mistyped name as an empty collection.
func (s *Source) refuseMissing(ctx context.Context) error {
	names, err := s.client.Database(s.conf.Database).ListCollectionNames(ctx,
		bson.D{{Key: "name", Value: s.conf.Collection}}, options.ListCollections().SetAuthorizedCollections(true))
	if err != nil || len(names) > 0 {
		return err
	}
	return &dberr.Fault{Cause: fmt.Sprintf("the database %q has no collection %q", s.conf.Database, s.conf.Collection), Remedy: "create it, or correct the names"}
}

func (s *Source) connect(ctx context.Context) error {
	if s.client == nil {
		opts, err := clientOptions(s.conf.URL)
		if err != nil {
			return err
		}
		if s.client, err = mongo.Connect(opts); err != nil {
			return fmt.Errorf("%w: %w", dberr.ErrUnreachable, err)
		}
	}
	if err := s.client.Ping(ctx, nil); err != nil {
		return fmt.Errorf("%w: %w", dberr.ErrUnreachable, err)
	}
	return nil
}

// Close implements poll.Source.
func (s *Source) Close() {
	if s.client != nil {
		cleanUp(s.client.Disconnect)
		s.client = nil
	}
}

// cleanUp frees a resource on the server, even if the poll was cancelled. If that fails, the server frees it later.
func cleanUp(free func(context.Context) error) {
	ctx, cancel := context.WithTimeout(context.Background(), cleanUpWithin)
	defer cancel()
	_ = free(ctx)
}
