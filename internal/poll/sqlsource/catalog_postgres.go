package sqlsource

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/poll/dberr"
	"github.com/sluice/sluice/internal/sql"
)

// planNode is a step of a query's plan, which names the real tables behind views, aliases and partitions.
type planNode struct {
	Schema string
	Table  string `json:"Relation Name"`
	Alias  string
	Role   string `json:"Parent Relationship"`
	Output []string
	Plans  []planNode
}

// scannedTable is a table in a plan, in the form that postgresOrigins takes.
type scannedTable struct {
	Schema string `json:"schema"`
	Name   string `json:"name"`
	Alias  string `json:"alias"`
}

func (n planNode) tables() (tables []scannedTable) {
	if n.Table != "" {
		tables = append(tables, scannedTable{n.Schema, n.Table, n.Alias})
	}
	for _, child := range n.Plans {
		tables = append(tables, child.tables()...)
	}
	return tables
}

// firstOutputs gives the expression of the plan's first column. A union or a partitioned table has one for each part.
func (n planNode) firstOutputs() (outputs []string) {
	if len(n.Output) > 0 {
		return n.Output[:1]
	}
	for _, child := range n.Plans {
		if slices.Contains([]string{"Member", "Outer"}, child.Role) {
			outputs = append(outputs, child.firstOutputs()...)
		}
	}
	return outputs
}

// postgresOrigins describes where a column of a plan comes from. It takes the plan's tables, the column's expressions and its name.
// The best match counts: by expression, else by name. Where neither matches, any of the tables may be the origin.
// Subscriptions and identity columns may belong to a parent table, so the parents are searched too.
const postgresOrigins = `WITH RECURSIVE matched AS (
		SELECT c.oid, a.attname, CASE
			WHEN $2::text::jsonb ?| ARRAY[quote_ident(a.attname), format('%I.%I', s.alias, a.attname)] THEN 1
			WHEN a.attname = $3::text THEN 2 ELSE 3 END AS match
		FROM json_to_recordset($1::text::json) s(schema text, name text, alias text)
		JOIN pg_namespace n ON n.nspname = s.schema
		JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = s.name
		JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0
	), origins AS (
		SELECT oid, CASE WHEN match < 3 THEN attname END AS attname FROM matched WHERE match = (SELECT min(match) FROM matched)
		UNION SELECT inhparent, attname FROM origins JOIN pg_inherits ON inhrelid = origins.oid
	)
	SELECT c.oid::regclass::text,
		CASE WHEN EXISTS (SELECT FROM pg_subscription_rel WHERE srrelid = c.oid) THEN 'filled by a subscription'
			WHEN c.relkind = 'f' THEN 'a foreign table' WHEN c.relkind = 'm' THEN 'a materialized view' ELSE '' END,
		coalesce(q.seqrelid::regclass::text, ''), coalesce(q.seqcache, 1), coalesce(q.seqincrement, 1)
	FROM origins o JOIN pg_class c ON c.oid = o.oid
	LEFT JOIN pg_attribute a ON a.attrelid = o.oid AND a.attname = o.attname
	LEFT JOIN LATERAL (
		SELECT d.refobjid FROM pg_attrdef f JOIN pg_depend d ON d.classid = 'pg_attrdef'::regclass AND d.objid = f.oid AND d.refclassid = 'pg_class'::regclass
			WHERE f.adrelid = a.attrelid AND f.adnum = a.attnum
		UNION SELECT d.objid FROM pg_depend d WHERE d.classid = 'pg_class'::regclass AND d.refclassid = 'pg_class'::regclass
			AND d.refobjid = a.attrelid AND d.refobjsubid = a.attnum AND d.deptype IN ('a', 'i')
	) used(oid) ON TRUE
	LEFT JOIN pg_sequence q ON q.seqrelid = used.oid`

// checkPostgresCatalog refuses a sequence that gives ids out of order, and a table whose rows were first written elsewhere.
func checkPostgresCatalog(ctx context.Context, t *table, delayed bool) error {
	plan, err := planOfFirstColumn(ctx, t)
	if err != nil || len(plan.tables()) == 0 {
		return err
	}
	tables, _ := json.Marshal(plan.tables())
	outputs, _ := json.Marshal(plan.firstOutputs())
	var table, copied, sequence string
	var cache, increment int64
	return eachRow(ctx, t.session, postgresOrigins, []any{&table, &copied, &sequence, &cache, &increment}, func() error {
		switch {
		case copied != "" && !delayed:
			return unseen(fmt.Sprintf("%s is %s, where the open transactions of its source do not show", table, copied), "poll the source")
		case cache > 1:
			return &dberr.Fault{
				Cause:  fmt.Sprintf("the sequence %s has CACHE %d, so a session may write an id below the cursor at any time", sequence, cache),
				Remedy: fmt.Sprintf("run ALTER SEQUENCE %s CACHE 1, or begin cursor.columns with a time", sequence),
				Unsafe: true,
			}
		case increment < 0:
			return &dberr.Fault{Cause: fmt.Sprintf("the sequence %s counts down, so each new row is below the cursor", sequence), Remedy: "begin cursor.columns with a time", Unsafe: true}
		}
		return nil
	}, string(tables), string(outputs), t.names[0])
}

func planOfFirstColumn(ctx context.Context, t *table) (planNode, error) {
	var plans [1]struct{ Plan planNode }
	explain := "EXPLAIN (VERBOSE, COSTS OFF, FORMAT JSON) " + t.blank.text(t.blank.columns[0], "")
	_, err := t.session.Scan(ctx, explain, t.blank.args, func(row *sql.Row) error {
		if err := json.Unmarshal(row.Columns[0].JSON(), &plans); err != nil {
			return fmt.Errorf("the query's plan cannot be read: %w", err)
		}
		return nil
	})
	return plans[0].Plan, err
}
