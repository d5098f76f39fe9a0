package sqlsource

import (
	"context"
	"errors"
	"maps"
	"strings"

	"github.com/sluice/sluice/internal/poll"
	"github.com/sluice/sluice/internal/poll/dberr"
	"github.com/sluice/sluice/internal/sql"
)

// lister lists the transactions that may still commit a row.
type lister func(context.Context) (poll.Writers, error)

// writers finds the open transactions of one server, for one poll.
type writers interface {
	// lists gives what a poll waits for, each list in turn. With stamped, the cursor may be a time. A transaction can
	// take its time long before it writes, so more of them count.
	lists(stamped bool) []lister
	// confine makes a statement fail on any other server, whose writers were not waited for.
	confine(*statement)
	// limits names the late rows that this server or this user cannot see coming.
	limits(ctx context.Context, stamped bool) ([]string, error)
}

// databases holds the checks that differ between the databases.
var databases = map[string]struct {
	// findWriters gives a Fault if the session cannot see the writers.
	findWriters func(context.Context, *sql.Session) (writers, error)
	// checkCatalog gives a Fault if the definition of the first cursor column shows that rows would be skipped.
	// With delayed, a fixed wait allows for writers that cannot be seen.
	checkCatalog func(ctx context.Context, t *table, delayed bool) error
}{
	sql.Postgres: {findPostgresWriters, checkPostgresCatalog},
	sql.MySQL:    {findMySQLWriters, func(context.Context, *table, bool) error { return nil }},
	sql.SQLite:   {findSQLiteWriters, checkSQLiteCatalog},
}

func unseen(cause, remedy string) error {
	return &dberr.Fault{
		Cause:  cause + ", so a row that commits late would be skipped",
		Remedy: remedy + ", or set cursor.delay to more than the longest transaction takes",
		Unsafe: true,
	}
}

// server is the one that answered a poll's first statement. A proxy such as Pgpool or ProxySQL may send a later
// statement to a replica, so each one checks where it runs. None relies on a session, which a pooler may change too.
type server struct {
	session *sql.Session
	nameSQL string // This expression differs between servers, and changes when a primary becomes a replica.
	name    string
}

// otherServerTag is in the database's error for a confined statement that has reached another server.
const otherServerTag = "sluice_other_server"

var errOtherServer = unseen("the statements of one poll reach more than one server, as after a failover or behind a proxy that balances reads",
	"connect straight to the primary, or have the proxy send it all of this user's statements")

// explainOtherServer replaces the database's error for a confined statement, and leaves any other.
func explainOtherServer(err error) error {
	if err != nil && strings.Contains(err.Error(), otherServerTag) {
		return errOtherServer
	}
	return err
}

// list runs a query that gives an id and a description for each writer.
func (s server) list(ctx context.Context, query string) (poll.Writers, error) {
	// The join gives a row with the server's name even if there is no writer.
	query = "SELECT " + s.nameSQL + ", listed.* FROM (SELECT 1) one LEFT JOIN (" + query + ") listed ON TRUE"
	found := poll.Writers{}
	var reached string
	var id, description *string
	err := eachRow(ctx, s.session, query, []any{&reached, &id, &description}, func() error {
		switch {
		case reached != s.name:
			return errOtherServer
		case id != nil && description == nil:
			return errors.New("the database lists a transaction without a description")
		case id != nil:
			found[*id] = *description
		}
		return nil
	})
	return found, err
}

func (s server) lister(query string) lister {
	return func(ctx context.Context) (poll.Writers, error) { return s.list(ctx, query) }
}

// together makes one list of several, so that their writers are waited for at the same time.
func together(lists ...lister) lister {
	return func(ctx context.Context) (poll.Writers, error) {
		all := poll.Writers{}
		for _, list := range lists {
			found, err := list(ctx)
			if err != nil {
				return nil, err
			}
			maps.Copy(all, found)
		}
		return all, nil
	}
}

// eachRow runs a query of Sluice's own, and calls each after it has read a row into targets.
func eachRow(ctx context.Context, session *sql.Session, query string, targets []any, each func() error, args ...any) error {
	rows, err := session.Conn.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		if err := each(); err != nil {
			return err
		}
	}
	return rows.Err()
}
