package sql_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sluice/sluice/internal/sql"
)

func TestASettingThatCannotBeHonouredIsRefused(t *testing.T) {
	const mysql, postgres = "etl:hunter2?charset=x@tcp(db)/shop?", "postgres://etl:hunter2@db/shop?"
	for _, c := range []struct{ driver, dsn, want string }{
		{sql.MySQL, mysql + "charset=latin1", "dsn sets charset"},
		{sql.MySQL, mysql + "charset=gbk,utf8", "dsn sets charset"},
		{sql.MySQL, mysql + "collation=latin1_swedish_ci", "dsn sets collation"},
		{sql.MySQL, mysql + "character_set_results=NULL", "dsn sets character_set_results"},
		{sql.MySQL, mysql + "time_zone=%27%2B08%3A00%27", "dsn sets time_zone"},
		{sql.MySQL, mysql + "@@session.TIME_ZONE=SYSTEM", "dsn sets time_zone"},
		{sql.MySQL, mysql + "sql_mode=PAD_CHAR_TO_FULL_LENGTH", "dsn sets sql_mode"},
		{sql.MySQL, mysql + "sql_select_limit=10", "dsn sets sql_select_limit"},
		{sql.MySQL, mysql + "transaction_isolation=%27READ-UNCOMMITTED%27", "dsn sets transaction_isolation"},
		{sql.Postgres, postgres + "client_encoding=LATIN1", "dsn sets client_encoding"},
		{sql.Postgres, postgres + "options=--client-encoding%3DSQL_ASCII", "dsn sets client_encoding"},

		{sql.MySQL, mysql + "charset=utf8mb4,utf8&collation=utf8mb4_bin&time_zone=%27%2B00%3A00%27&tx_isolation=%27READ-COMMITTED%27", ""},
		{sql.MySQL, mysql + "charset=UTF8&time_zone=%27UTC%27&autocommit=0&parseTime=true&loc=Local", ""},
		{sql.Postgres, postgres + "client_encoding=utf-8", ""},
	} {
		session, err := sql.NewSession(c.driver, c.dsn)
		if c.want == "" && assert.NoError(t, err, c.dsn) {
			session.Close()
		} else if c.want != "" && assert.ErrorContains(t, err, c.want, c.dsn) {
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
}
