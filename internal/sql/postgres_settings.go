package sql

import (
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// settingInOptions matches "-c name=value" and "--name=value".
var settingInOptions = regexp.MustCompile(`(?:^|\s)(?:-c\s*|--)([\w.-]+)=(\S*)`)

// postgresSettings gives the server settings that a DSN holds, by their names in lower case.
func postgresSettings(conf *pgx.ConnConfig) map[string]string {
	settings := map[string]string{}
	for _, match := range settingInOptions.FindAllStringSubmatch(conf.RuntimeParams["options"], -1) {
		settings[strings.ToLower(strings.ReplaceAll(match[1], "-", "_"))] = match[2]
	}
	for name, value := range conf.RuntimeParams {
		settings[strings.ToLower(name)] = value
	}
	return settings
}

// settlePostgresLogin sets what is sent at login. PgBouncer carries these to each session, and refuses most others.
func settlePostgresLogin(conf *pgx.ConnConfig) error {
	given := postgresSettings(conf)
	if encoding, isSet := given["client_encoding"]; isSet && !slices.Contains([]string{"utf8", "utf-8", "unicode"}, strings.ToLower(encoding)) {
		return unhonoured("client_encoding", readsUTF8, "the server converts its text from the database's encoding")
	}
	for name, value := range map[string]string{"client_encoding": "UTF8", "datestyle": "ISO", "application_name": "sluice"} {
		if given[name] == "" {
			conf.RuntimeParams[name] = value
		}
	}
	return nil
}

// pinPostgresSettings gives a statement that fixes, for one transaction, each setting that decides how a value is sent.
// The time zone and lc_monetary are left to the database, since they decide what its stored values mean.
func pinPostgresSettings(conf *pgx.ConnConfig) string {
	const always = "SELECT set_config('DateStyle', 'ISO', true), " + // This keeps the order of day and month in which a date is read.
		"set_config('bytea_output', 'hex', true), set_config('extra_float_digits', '3', true)"
	if postgresSettings(conf)["intervalstyle"] != "" {
		return always
	}
	return always + ", set_config('IntervalStyle', 'postgres', true)"
}
