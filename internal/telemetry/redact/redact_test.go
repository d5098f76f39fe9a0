package redact

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCredentialsAreMaskedAndTheRestStays(t *testing.T) {
	for text, want := range map[string]string{
		"http://etl:hunter2@host/a: refused":  "http://etl:xxxxx@host/a: refused",
		"redis://:1234@host:6379":             "redis://:xxxxx@host:6379",
		"ws://me@corp:/a@b#c@host":            "ws://xxxxx@corp:xxxxx@host",
		"https://ghp_token@host/a":            "https://xxxxx@host/a",
		"https://sk_token:@host/a":            "https://xxxxx:@host/a",
		"http://host/?a=1&API_KEY=abc&b=2":    "http://host/?a=1&API_KEY=xxxxx&b=2",
		"host=db password=hunter2 dbname=etl": "host=db password=xxxxx dbname=etl",
		"etl:hun@ter2@tcp(db:3306)/etl":       "etl:xxxxx@tcp(db:3306)/etl",
		"Bearer abc.def":                      "Bearer xxxxx",

		`parse "ws://etl:ab": invalid port ":ab" after host`:            `parse "ws://etl:xxxxx": invalid port ":xxxxx" after host`,
		`parse "http://etl:a b#c@host": invalid port ":a b" after host`: `parse "http://etl:xxxxx@host": invalid port ":xxxxx" after host`,

		"http://host:8080/users/a@b.org":              "",
		"http://[::1]:8080/a@b":                       "",
		"postgres://etl@db/etl":                       "",
		"write postgres://user:password@host:5432/db": "",
		"write user:password@tcp(host:3306)/database": "",
	} {
		assert.Equal(t, cmp.Or(want, text), Text(text))
	}
}
