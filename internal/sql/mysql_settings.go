package sql

import (
	"cmp"
	"context"
	"database/sql"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"
)

const (
	convert = "the server converts each column's text. If a column holds UTF-8 but declares another character set, " +
		"select CONVERT(CAST(column AS BINARY) USING utf8mb4)"
	readsCommitted = "only committed rows are read"
)

var (
	utf8Name    = regexp.MustCompile(`^utf8(mb[34])?`)
	isCommitted = regexp.MustCompile(`^(read-committed|repeatable-read|serializable)$`).MatchString
)

// mysqlLimits holds the settings of which a DSN may choose only some values.
var mysqlLimits = map[string]struct {
	allows         func(value string) bool
	reason, advice string
}{
	"charset":                  {utf8Name.MatchString, readsUTF8, convert},
	"collation":                {utf8Name.MatchString, readsUTF8, convert},
	"character_set_client":     {utf8Name.MatchString, readsUTF8, convert},
	"character_set_connection": {utf8Name.MatchString, readsUTF8, convert},
	"character_set_results":    {utf8Name.MatchString, readsUTF8, convert},
	"collation_connection":     {utf8Name.MatchString, readsUTF8, convert},
	"time_zone": {regexp.MustCompile(`^(\+0?0:00|(etc/)?utc|gmt)$`).MatchString, "the session always runs in UTC",
		"where the query needs the local time, write CONVERT_TZ(NOW(), '+00:00', '+08:00') with your own offset"},
	"sql_mode":              {keepsText, "text is always read as it is stored", "or leave PAD_CHAR_TO_FULL_LENGTH and EMPTY_STRING_IS_NULL out of it"},
	"sql_select_limit":      {regexp.MustCompile(`^default$`).MatchString, "every row is read", "put a LIMIT in the query"},
	"transaction_isolation": {isCommitted, readsCommitted, "a poll takes no row locks"},
	"tx_isolation":          {isCommitted, readsCommitted, "a poll takes no row locks"},
}

func keepsText(modes string) bool {
	return !strings.Contains(modes, "pad_char_to_full_length") && !strings.Contains(modes, "empty_string_is_null")
}

// mysqlSettings gives the options of a DSN that parses, in lower case and without a scope or quotes.
// The driver does not show the character set that it has read.
func mysqlSettings(dsn string) map[string]string {
	_, options, _ := strings.Cut(dsn[strings.LastIndexByte(dsn, '/')+1:], "?")
	settings := map[string]string{}
	for option := range strings.SplitSeq(strings.ToLower(options), "&") {
		name, value, _ := strings.Cut(option, "=")
		if unescaped, err := url.QueryUnescape(value); err == nil {
			value = strings.ToLower(unescaped)
		}
		settings[name[strings.LastIndexAny(name, "@. ")+1:]] = strings.Trim(value, `'"`)
	}
	return settings
}

// settleMySQLLogin fixes each setting that decides which values arrive, and refuses a DSN that asks for another.
func settleMySQLLogin(conf *mysql.Config, dsn string) error {
	given := mysqlSettings(dsn)
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if limit, isLimited := mysqlLimits[name]; isLimited && !limit.allows(given[name]) {
			return unhonoured(name, limit.reason, limit.advice)
		}
	}
	// MySQL's utf8 lacks emoji, so its superset takes its place.
	collation := utf8Name.ReplaceAllString(cmp.Or(given["collation_connection"], given["collation"]), "utf8mb4")
	options := []mysql.Option{
		mysql.Charset("utf8mb4", collation),
		mysql.TimeTruncate(0),
		mysql.TinyInt1IsBool(false), // A TINYINT(1) may hold other numbers than 0 and 1.
		// A TIMESTAMP arrives in the session's time zone, without an offset.
		mysql.AddParam("time_zone", "'+00:00'"),
		// Otherwise our first query would open a transaction, and each later poll would see the same old rows.
		mysql.AddParam("autocommit", "1"),
		// A lower limit on the server would cut a snapshot short without an error.
		mysql.AddParam("sql_select_limit", "18446744073709551615"),
	}
	if given["net_write_timeout"] == "" {
		// We stop reading rows while the pipeline is full, and by default the server disconnects after a minute of that.
		options = append(options, mysql.AddParam("net_write_timeout", "3600"))
	}
	for _, name := range []string{"character_set_client", "character_set_connection", "character_set_results"} {
		if given[name] != "" {
			options = append(options, mysql.AddParam(name, "utf8mb4"))
		}
	}
	if given["collation_connection"] != "" {
		options = append(options, mysql.AddParam("collation_connection", collation))
	}
	return conf.Apply(options...)
}

// unwantedModes would keep us from binding a zero date or an empty text that a table holds, or would pad a CHAR.
var unwantedModes = []string{"NO_ZERO_DATE", "NO_ZERO_IN_DATE", "TRADITIONAL", "EMPTY_STRING_IS_NULL", "PAD_CHAR_TO_FULL_LENGTH"}

// settleMySQLSession fixes the settings that a login cannot. It sends constants, since a pooler such as ProxySQL can
// repeat only those in the other sessions that it uses.
func settleMySQLSession(ctx context.Context, conn *sql.Conn) error {
	var current string
	if err := conn.QueryRowContext(ctx, "SELECT @@sql_mode").Scan(&current); err != nil {
		return err
	}
	modes := slices.DeleteFunc(strings.Split(current, ","), func(mode string) bool { return slices.Contains(unwantedModes, mode) })
	if _, err := conn.ExecContext(ctx, "SET sql_mode = "+QuoteWith("'", strings.Join(modes, ","))); err != nil {
		return err
	}
	// The server's default may show uncommitted rows. A lone SELECT sees the same rows at each of the other levels.
	_, err := conn.ExecContext(ctx, "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ")
	return err
}
