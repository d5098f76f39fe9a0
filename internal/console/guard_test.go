package console

import (
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/tests/fakes"
)

const password = "correct-horse-battery"

func TestOnlyAPasswordOpensTheConsoleToTheNetwork(t *testing.T) {
	for config, want := range map[Config]string{
		{Address: DefaultAddress}:                       "",
		{Address: "[::1]:4196"}:                         "",
		{Address: "localhost:4196"}:                     "",
		{Address: "0.0.0.0:4196", Password: password}:   "",
		{Address: "0.0.0.0:4196"}:                       "set console.password",
		{Address: "[::]:4196"}:                          "set console.password",
		{Address: ":4196"}:                              "set console.password",
		{Address: ""}:                                   "set console.password",
		{Address: "192.0.2.1:4196"}:                     "set console.password",
		{Address: "0.0.0.0:4196", Password: "password"}: "12 characters or more",
		{Address: "4196"}:                               "must be HOST:PORT",
	} {
		if _, err := config.Resolve(); want == "" {
			assert.NoError(t, err, config)
		} else {
			assert.ErrorContains(t, err, want, config)
		}
	}
}

func TestATakenPortIsSwappedForAFreeOne(t *testing.T) {
	taken, err := net.Listen("tcp", anyLoopbackPort)
	require.NoError(t, err)
	defer taken.Close()
	var log fakes.Log
	url, err := Start(t.Context(), Config{Address: taken.Addr().String()}, newFixture().process, &log)
	require.NoError(t, err)
	assert.Len(t, log.With("address already in use"), 1)
	assert.Len(t, log.With(Announcement+url), 1)
	response, err := http.Get(url)
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Equal(t, http.StatusOK, response.StatusCode)
}

func TestWhoIsAdmitted(t *testing.T) {
	const own = "http://127.0.0.1:4196"
	for name, c := range map[string]struct {
		password, request, header, signIn string
		want                              int
	}{
		"a program":                 {request: "GET " + own + "/api/state", want: 200},
		"its own page":              {request: "GET " + own + "/api/state", header: "Sec-Fetch-Site: same-origin", want: 200},
		"a forwarded port":          {request: "GET http://LocalHost:9000/api/state", want: 200},
		"IPv6":                      {request: "GET http://[::1]:4196/", want: 200},
		"a link from a wiki":        {request: "GET " + own + "/", header: "Sec-Fetch-Site: cross-site", want: 200},
		"a rebound name":            {request: "GET http://other.example:4196/api/state", header: "Sec-Fetch-Site: same-origin", want: 403},
		"a name like loopback":      {request: "GET http://127.0.0.1.other.example/", want: 403},
		"another site":              {request: "GET " + own + "/api/state", header: "Sec-Fetch-Site: cross-site", want: 403},
		"another local port":        {request: "GET " + own + "/api/history", header: "Sec-Fetch-Site: same-site", want: 403},
		"an older browser":          {request: "POST " + own + "/api/processors/0/tries", header: "Origin: http://other.example", want: 403},
		"a sandboxed frame":         {request: "POST " + own + "/api/processors/0/tries", header: "Origin: null", want: 403},
		"a write":                   {request: "PUT " + own + "/api/processors/0/rules", want: 405},
		"no password":               {password: password, request: "GET " + own + "/app.js", want: 401},
		"a wrong password":          {password: password, request: "GET " + own + "/api/state", signIn: password + "!", want: 401},
		"the password, by any name": {password: password, request: "GET http://sluice.example/api/state", signIn: password, want: 200},
		"the password, from afar":   {password: password, request: "GET " + own + "/api/state", signIn: password, header: "Origin: http://other.example", want: 403},
	} {
		method, url, _ := strings.Cut(c.request, " ")
		request, response := httptest.NewRequest(method, url, nil), httptest.NewRecorder()
		if key, value, ok := strings.Cut(c.header, ": "); ok {
			request.Header.Set(key, value)
		}
		if c.signIn != "" {
			request.SetBasicAuth("ada", c.signIn)
		}
		guard(c.password, newFixture().routes()).ServeHTTP(response, request)
		assert.Equal(t, c.want, response.Code, name)
		assert.Contains(t, response.Header().Get("Content-Security-Policy"), "default-src 'none'", name)
		assert.Empty(t, response.Header().Get("Access-Control-Allow-Origin"), name)
	}
}
