package console

import (
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"net/url"
	"strings"
)

// Trusted types make the browser refuse any text that a script would turn into HTML.
var securityHeaders = map[string]string{
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
	"Cross-Origin-Opener-Policy":   "same-origin",
	"Cross-Origin-Resource-Policy": "same-origin",
	"X-Content-Type-Options":       "nosniff",
	"Referrer-Policy":              "same-origin",
	"Cache-Control":                "no-store",
}

// guard admits whoever has the password or, without one, whoever calls the console by a loopback name. A page that
// has pointed its own name at 127.0.0.1 (DNS rebinding) has neither.
func guard(password string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range securityHeaders {
			w.Header().Set(name, value)
		}
		switch {
		case password == "" && !isLoopback(r.Host):
			http.Error(w, "Without console.password, the console answers only as localhost or 127.0.0.1.", http.StatusForbidden)
		case password != "" && !knows(r, password):
			w.Header().Set("WWW-Authenticate", `Basic realm="Sluice", charset="UTF-8"`)
			http.Error(w, "Sign in with any user name and console.password.", http.StatusUnauthorized)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func isLoopback(hostPort string) bool {
	name := (&url.URL{Host: hostPort}).Hostname()
	return strings.EqualFold(name, "localhost") || net.ParseIP(name).IsLoopback()
}

func knows(r *http.Request, password string) bool {
	_, given, _ := r.BasicAuth()
	got, want := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(password))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1
}

// ownPageOnly refuses calls from other web pages, to which a browser would attach the password too.
func ownPageOnly(next http.Handler) http.Handler {
	protection := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asPost := *r
		asPost.Method = http.MethodPost // the library lets any GET through
		if protection.Check(&asPost) != nil {
			http.Error(w, "Other web pages may not call the console.", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}
