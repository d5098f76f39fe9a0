//go:build real

package sqlsource_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sluice/sluice/internal/poll/cursor"
	"github.com/sluice/sluice/internal/poll/polltest"
)

var laxMySQL = []string{"SET sql_mode = ''", "SET time_zone = '+08:00'"}

func TestMySQLValuesArriveAsStored(t *testing.T) {
	t.Parallel()
	pinMySQLTypes(t, polltest.MySQL(t),
		typeCase{"JSON", `'{"n": 18446744073709551615, "s": "a b", "l": [null]}'`, `{"l":[null],"n":18446744073709551615,"s":"a b"}`},
		typeCase{"VECTOR(1)", "STRING_TO_VECTOR('[1]')", `"AACAPw=="`})
}

func TestMariaDBValuesArriveAsStored(t *testing.T) {
	t.Parallel()
	pinMySQLTypes(t, polltest.MariaDB(t),
		typeCase{"JSON", `'{"n": 1}'`, `"{\"n\": 1}"`},
		typeCase{"UUID", "'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'", `"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"`},
		typeCase{"INET6", "'::1'", `"::1"`})
}

// pinMySQLTypes checks the types that MySQL and MariaDB have in common, and some more.
func pinMySQLTypes(t *testing.T, db *polltest.Database, more ...typeCase) {
	db.DSN += "?parseTime=true&interpolateParams=true&loc=America%2FNew_York&charset=utf8&sql_mode=TRADITIONAL" // none may matter
	pinTypes(t, db, laxMySQL, append([]typeCase{
		{"TINYINT", "-128", "-128"},
		{"TINYINT UNSIGNED", "255", "255"},
		{"BOOLEAN", "2", "2"},
		{"SMALLINT", "-32768", "-32768"},
		{"MEDIUMINT", "-8388608", "-8388608"},
		{"INT UNSIGNED", "4294967295", "4294967295"},
		{"INT(6) ZEROFILL", "42", "42"},
		{"BIGINT", "-9223372036854775808", "-9223372036854775808"},
		{"BIGINT UNSIGNED", "18446744073709551615", "18446744073709551615"},
		{"DECIMAL(65,30)", "-12345678901234567890123456789012345.1", "-12345678901234567890123456789012345.100000000000000000000000000000"},
		{"DECIMAL(6,2) ZEROFILL", "1.5", "1.50"},
		{"FLOAT", "16777216", "16777216"},
		{"FLOAT", "0.1", "0.1"},
		{"DOUBLE", "1.7976931348623157e308", "1.7976931348623157e+308"},
		{"BIT(1)", "1", "1"},
		{"BIT(1)", "0", "0"},
		{"BIT(64)", "18446744073709551615", "18446744073709551615"},
		{"DATE", "'2024-02-29'", `"2024-02-29"`},
		{"DATE", "'2024-02-00'", `"2024-02-00"`},
		{"DATETIME", "'0000-00-00 00:00:00'", `"0000-00-00 00:00:00"`},
		{"DATETIME(6)", "'2024-02-29 01:02:03.000400'", `"2024-02-29 01:02:03.000400"`},
		{"TIMESTAMP(3) NULL", "'2024-03-01 01:02:03.5'", `"2024-02-29T17:02:03.500Z"`},
		{"TIMESTAMP NULL", "0", `"0000-00-00 00:00:00"`},
		{"TIME(3)", "'-838:59:58.5'", `"-838:59:58.500"`},
		{"YEAR", "2024", "2024"},
		{"CHAR(4)", "'ab'", `"ab"`},
		{"VARCHAR(9)", `'"上海😀\n'`, `"\"上海😀\n"`},
		{"VARCHAR(9) CHARACTER SET latin1", "'é'", `"é"`},
		{"VARCHAR(9) COLLATE utf8mb4_bin", "''", `""`},
		{"TINYTEXT", "'a'", `"a"`},
		{"TEXT", "'007'", `"007"`},
		{"MEDIUMTEXT", "'a'", `"a"`},
		{"LONGTEXT", "'a'", `"a"`},
		{"BINARY(2)", "x'ff'", `"/wA="`},
		{"VARBINARY(9)", "''", `""`},
		{"TINYBLOB", "'a'", `"YQ=="`},
		{"BLOB", "x'00ff'", `"AP8="`},
		{"MEDIUMBLOB", "'a'", `"YQ=="`},
		{"LONGBLOB", "'a'", `"YQ=="`},
		{"ENUM('b','a')", "'a'", `"a"`},
		{"SET('a','b')", "'b,a'", `"a,b"`},
		{"POINT", "POINT(1, 2)", `"AAAAAAEBAAAAAAAAAAAA8D8AAAAAAAAAQA=="`},
	}, more...))
}

func TestPostgresValuesArriveAsStored(t *testing.T) { on(t, postgresDatabases, pinPostgresTypes) }

func pinPostgresTypes(t *testing.T, db *polltest.Database) {
	for _, setting := range []string{"timezone = 'Asia/Kolkata'", "datestyle = German", "intervalstyle = iso_8601", "bytea_output = escape", "extra_float_digits = -3"} {
		db.Exec("ALTER DATABASE " + db.Name + " SET " + setting)
	}
	pinTypes(t, db, []string{"CREATE TYPE mood AS ENUM ('sad')", "CREATE TYPE pair AS (a INT, b TEXT)", "CREATE DOMAIN price AS NUMERIC"}, []typeCase{
		{"SMALLINT", "-32768", "-32768"},
		{"INTEGER", "2147483647", "2147483647"},
		{"BIGINT", "9223372036854775807", "9223372036854775807"},
		{"OID", "4294967295", "4294967295"},
		{"NUMERIC", "'123456789012345678901234567890.1000'", "123456789012345678901234567890.1000"},
		{"NUMERIC", "'NaN'", `"NaN"`},
		{"price", "1.50", "1.50"},
		{"REAL", "0.1", "0.1"},
		{"DOUBLE PRECISION", "0.30000000000000004", "0.30000000000000004"},
		{"DOUBLE PRECISION", "'-Infinity'", `"-Infinity"`},
		{"MONEY", "12.5", `"$12.50"`},
		{"BOOLEAN", "true", "true"},
		{"BIT(1)", "B'1'", `"1"`},
		{"VARBIT", "B'0101'", `"0101"`},
		{"CHAR(3)", "'a'", `"a"`},
		{"CHAR(3)[]", `ARRAY[' a', '', E'\t']`, `[" a","","\t"]`},
		{"VARCHAR(3)", "'a '", `"a "`},
		{`"char"`, "' '", `" "`},
		{"FLOAT8[]", "'{0.30000000000000004}'", `[0.30000000000000004]`},
		{"XID", "'7'", "7"},
		{"VARCHAR", "''", `""`},
		{"TEXT", `E'"上海😀\n'`, `"\"上海😀\n"`},
		{"BYTEA", `'\x00ff'`, `"AP8="`},
		{"DATE", "'2024-02-29'", `"2024-02-29"`},
		{"DATE", "'0044-03-15 BC'", `"0044-03-15 BC"`},
		{"DATE", "'infinity'", `"infinity"`},
		{"TIMESTAMP", "'2024-02-29 01:02:03.0004'", `"2024-02-29 01:02:03.0004"`},
		{"TIMESTAMP", "'12024-01-01'", `"12024-01-01 00:00:00"`},
		{"TIMESTAMPTZ", "'2024-03-01 01:02:03.5+08'", `"2024-02-29T17:02:03.5Z"`},
		{"TIMESTAMPTZ", "'-infinity'", `"-infinity"`},
		{"TIME", "'24:00'", `"24:00:00"`},
		{"TIMETZ", "'01:02:03+08'", `"01:02:03+08"`},
		{"INTERVAL", "'1 month 2 hours'", `"1 mon 02:00:00"`},
		{"UUID", "'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'", `"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"`},
		{"JSON", `E'{"z": 1.10,\n "a": 123456789012345678901234567890}'`, `{"z":1.10,"a":123456789012345678901234567890}`},
		{"JSONB", `'{"z": 1.10, "a": null}'`, `{"a":null,"z":1.10}`},
		{"XML", "'<a/>'", `"<a/>"`},
		{"INET", "'10.0.0.1/8'", `"10.0.0.1/8"`},
		{"CIDR", "'10.0.0.0/8'", `"10.0.0.0/8"`},
		{"MACADDR", "'08:00:2b:01:02:03'", `"08:00:2b:01:02:03"`},
		{"POINT", "'(1,2)'", `"(1,2)"`},
		{"BOX[]", "ARRAY[box '(1,1),(0,0)', box '(2,2),(0,0)']", `"{(1,1),(0,0);(2,2),(0,0)}"`},
		{"INT4RANGE", "'[1,5)'", `"[1,5)"`},
		{"TSVECTOR", "'a b'", `"'a' 'b'"`},
		{"PG_LSN", "'16/B374D848'", `"16/B374D848"`},
		{"mood", "'sad'", `"sad"`},
		{"mood[]", "'{sad}'", `"{sad}"`},
		{"pair", "ROW(1, 'a')", `"(1,a)"`},
		{"INT[]", "'{}'", `[]`},
		{"BIGINT[]", "'[0:1][1:2]={{1,NULL},{3,9223372036854775807}}'", `[[1,null],[3,9223372036854775807]]`},
		{"TEXT[]", `ARRAY['a,b', 'NULL', NULL, '', '"{']`, `["a,b","NULL",null,"","\"{"]`},
		{"NUMERIC[]", "'{1.50,NaN}'", `[1.50,"NaN"]`},
		{"REAL[]", "'{0.1,1e30}'", `[0.1,1e+30]`},
		{"BOOLEAN[]", "'{t,f}'", `[true,false]`},
		{"BYTEA[]", `ARRAY['\x00ff'::bytea]`, `["AP8="]`},
		{"JSONB[]", `ARRAY['{"a": 1}'::jsonb]`, `[{"a":1}]`},
		{"DATE[]", "'{2024-02-29}'", `["2024-02-29"]`},
		{"TIMESTAMPTZ[]", `'{"2024-03-01 01:02:03+08",infinity}'`, `["2024-02-29T17:02:03Z","infinity"]`},
	})
}

func TestEachMySQLCursorTypeResumesExactly(t *testing.T) { on(t, mysqlDatabases, pinMySQLCursorTypes) }

func pinMySQLCursorTypes(t *testing.T, db *polltest.Database) {
	db.DSN += "?loc=America%2FNew_York"
	exec := db.Session(laxMySQL...)
	pinCursorType(t, db, exec, "BIGINT", "-5", "0", "9007199254740992", "9007199254740993")
	pinCursorType(t, db, exec, "BIGINT UNSIGNED", "0", "9223372036854775807", "18446744073709551614", "18446744073709551615")
	pinCursorType(t, db, exec, "DECIMAL(40,20)", "-1", "10000000000000000000.00000000000000000001", "10000000000000000000.00000000000000000002")
	pinCursorType(t, db, exec, "FLOAT", "0.1", "0.7", "16777216", "16777218")
	pinCursorType(t, db, exec, "DOUBLE", "0.1", "0.3", "0.30000000000000004")
	pinCursorType(t, db, exec, "DATE", "'0000-00-00'", "'1969-12-31'", "'1970-01-01'", "'2024-02-00'")
	pinCursorType(t, db, exec, "DATETIME(6)", "'0000-00-00'", "'1969-12-31 23:59:59'", "'1970-01-01'", "'1970-01-01 00:00:00.000001'", "'2024-03-10 02:30:00'")
	pinCursorType(t, db, exec, "TIMESTAMP(6)", "0", "'1970-01-01 08:00:01'", "'2024-11-03 13:30:00'", "'2024-11-03 14:30:00'", "'2024-11-03 14:30:00.000001'")
	pinCursorType(t, db, exec, "VARCHAR(9) COLLATE utf8mb4_general_ci", "''", "'10'", "'9'", "'a'", "'B'", "'c'", "'上'")
	pinCursorType(t, db, exec, "BINARY(2)", "x'00'", "x'41'", "x'61'", "x'ff'")

	exec("DROP TABLE t", "CREATE TABLE t (c ENUM('b', 'a'))")
	assert.ErrorContains(t, failure(t, hasty(t, db, "SELECT * FROM t", "c")), "does not compare as it sorts")
}

func TestEachPostgresCursorTypeResumesExactly(t *testing.T) {
	on(t, postgresDatabases, pinPostgresCursorTypes)
}

func pinPostgresCursorTypes(t *testing.T, db *polltest.Database) {
	db.Exec("ALTER DATABASE " + db.Name + " SET timezone = 'America/New_York'")
	pinCursorType(t, db, db.Exec, "BIGINT", "-5", "0", "9007199254740992", "9007199254740993")
	pinCursorType(t, db, db.Exec, "NUMERIC", "-1", "10000000000000000000.00000000000000000001", "10000000000000000000.00000000000000000002", "'NaN'")
	pinCursorType(t, db, db.Exec, "REAL", "0.1", "0.7", "16777216", "16777218", "'Infinity'")
	pinCursorType(t, db, db.Exec, "DATE", "'-infinity'", "'0044-03-15 BC'", "'1969-12-31'", "'1970-01-01'")
	pinCursorType(t, db, db.Exec, "TIMESTAMP", "'0001-01-01'", "'1970-01-01'", "'1970-01-01 00:00:00.000001'", "'2024-03-10 02:30:00'")
	pinCursorType(t, db, db.Exec, "TIMESTAMPTZ", "'-infinity'", "'0044-03-15 BC'", "'0001-01-01Z'", "'2024-11-03 05:30Z'", "'2024-11-03 06:30Z'", "'2024-11-03 06:30:00.000001Z'")
	pinCursorType(t, db, db.Exec, "VARCHAR(9)", "''", "'10'", "'9'", "'a'", "'上'")
	pinCursorType(t, db, db.Exec, "CHAR(4)", "''", "'a'", "'a b'", "'ab'")
	pinCursorType(t, db, db.Exec, "UUID", "'00000000-0000-7000-8000-000000000001'", "'f0000000-0000-7000-8000-000000000000'")
	pinCursorType(t, db, db.Exec, "BYTEA", `'\x00'`, `'\x0000'`, `'\xff'`)
}

func TestAStartThatIsNoFixedTimeIsRefused(t *testing.T) {
	onServers(t, func(t *testing.T, db *polltest.Database) {
		db.Exec("CREATE TABLE t (id INT, day DATE, wall "+db.Pick("DATETIME", "TIMESTAMP", "")+", instant "+db.Pick("TIMESTAMP", "TIMESTAMPTZ", "")+")",
			"INSERT INTO t VALUES (1, '2024-01-10', '2024-01-10', '2024-01-10'), (2, '2024-03-10', '2024-03-10', '2024-03-10')")
		for _, column := range []string{"day", "wall", "instant"} {
			reader := hasty(t, db, "SELECT * FROM t", column)
			for _, start := range []string{`"now"`, `"yesterday"`, `""`, `1706745600`, `"01/02/2024"`, `"2024-31-01"`, `"2024-02-30"`, `"2024-02-01 25:00:00"`} {
				_, err := reader.Resolve(t.Context(), cursor.Start{After: cursor.Position{json.RawMessage(start)}})
				assert.ErrorContains(t, err, "is not a time such as", "%s after %s", column, start)
			}
			for _, start := range []string{`"2024-02-29"`, `"2024-02-29 10:00"`, `"2024-02-29T10:00:00.5Z"`, `"2024-02-29 10:00:00+02:00"`} {
				reader.Seek(cursor.Position{json.RawMessage(start)})
				assert.Equal(t, "2", ids(t, reader), "%s after %s", column, start)
			}
		}
	})
}
