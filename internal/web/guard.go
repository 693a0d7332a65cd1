package web

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

var (
	errNeedsToken = errors.New("http.listen is not a loopback address, so only health and metrics are served: set http.token or http.token_file for the rest")
	errWrongToken = errors.New("send the value of http.token as a bearer token, or as the password of any user")
	errWrongHost  = errors.New("the Host header must be localhost or a loopback address: to serve under another name, set http.token")
)

// guard decides who may see personal data.
type guard struct {
	// token is nil if none is set. Comparing digests hides its length too.
	token    []byte
	loopback bool
}

func newGuard(token string, loopback bool) guard {
	if token == "" {
		return guard{loopback: loopback}
	}
	return guard{token: digest(token)}
}

func digest(token string) []byte {
	sum := sha256.Sum256([]byte(token))
	return sum[:]
}

// closed reports whether it lets nobody in.
func (g guard) closed() bool { return g.token == nil && !g.loopback }

func (g guard) protect(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		answer := next
		switch {
		case g.closed():
			answer = failure(problem{http.StatusForbidden, errNeedsToken})
		case g.loopback && !local(r.Host):
			answer = failure(problem{http.StatusForbidden, errWrongHost})
		case g.token != nil && subtle.ConstantTimeCompare(g.token, digest(offeredToken(r))) != 1:
			// Basic makes a browser ask for the token, and then send it with every request.
			w.Header()["Www-Authenticate"] = []string{`Basic realm="nextwhen", charset="UTF-8"`, `Bearer realm="nextwhen"`}
			answer = failure(problem{http.StatusUnauthorized, errWrongToken})
		}
		answer.ServeHTTP(w, r)
	}
}

func offeredToken(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return token
	}
	_, password, _ := r.BasicAuth()
	return password
}

// local reports whether a Host header names this machine. A page that has pointed
// its own name at 127.0.0.1 can reach a loopback port, but only under that name.
func local(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	address, err := netip.ParseAddr(name)
	return err == nil && address.IsLoopback() || strings.EqualFold(strings.TrimSuffix(name, "."), "localhost")
}
