package sql

// catalog compares names as bytes, since the collations of the catalog and of the connection may not go together.
func (mysqlDialect) catalog() catalog {
	return catalog{
		tables: `SELECT t.table_schema, t.table_name,
				CASE WHEN t.table_type = 'VIEW' THEN 'a view' WHEN e.transactions = 'YES' THEN '' ELSE CONCAT('a ', t.engine, ' table') END AS no_rollback
			FROM information_schema.tables t LEFT JOIN information_schema.engines e ON e.engine = t.engine
			WHERE CAST(LOWER(t.table_name) AS BINARY) = CAST(LOWER(?) AS BINARY)
				AND CAST(LOWER(t.table_schema) AS BINARY) = CAST(LOWER(COALESCE(NULLIF(?, ''), DATABASE())) AS BINARY)`,
		columns: `SELECT column_name, column_type, column_default, is_nullable = 'YES' AS nullable, column_key = 'PRI' AS in_key
			FROM information_schema.columns WHERE table_name = ? AND table_schema = ? ORDER BY ordinal_position`,
	}
}

// catalog spells the type of an enum as MySQL does, with its labels.
func (postgresDialect) catalog() catalog {
	return catalog{
		tables: `SELECT n.nspname::text, c.relname::text,
				CASE c.relkind WHEN 'v' THEN 'a view' WHEN 'm' THEN 'a materialized view' WHEN 'f' THEN 'a foreign table' ELSE '' END
			FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
			WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND lower(c.relname) = lower($1::text)
				AND (lower(n.nspname) = lower($2::text) OR $2::text = '' AND pg_table_is_visible(c.oid))`,
		columns: `SELECT a.attname::text,
				coalesce((SELECT 'enum(' || string_agg(quote_literal(enumlabel), ',') || ')' FROM pg_enum WHERE enumtypid = a.atttypid),
					format_type(a.atttypid, a.atttypmod)) AS type,
				pg_get_expr(d.adbin, d.adrelid) AS expression, (NOT a.attnotnull)::int AS nullable,
				(EXISTS (SELECT FROM pg_constraint k WHERE k.conrelid = c.oid AND k.contype = 'p' AND a.attnum = ANY (k.conkey)))::int AS in_key
			FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
			JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
			LEFT JOIN pg_attrdef d ON d.adrelid = c.oid AND d.adnum = a.attnum
			WHERE c.relname = $1::text AND n.nspname = $2::text ORDER BY a.attnum`,
	}
}

func (sqliteDialect) catalog() catalog {
	return catalog{
		tables: `SELECT schema, name, CASE type WHEN 'table' THEN '' WHEN 'view' THEN 'a view' ELSE 'a virtual table' END AS no_rollback
			FROM pragma_table_list WHERE lower(name) = lower(?1) AND (?2 = '' OR lower(schema) = lower(?2))`,
		columns: `SELECT name, type, dflt_value, NOT "notnull" AS nullable, pk > 0 AS in_key FROM pragma_table_xinfo(?1, ?2) ORDER BY cid`,
	}
}
