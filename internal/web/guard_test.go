//go:build unix

package web_test

import (
	"encoding/base64"
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"github.com/nextwhen/nextwhen/internal/config"
	"github.com/nextwhen/nextwhen/internal/service"
)

var (
	openPaths    = []string{"/healthz", "/readyz", "/metrics"}
	guardedPaths = []string{
		"/", "/ui/main.js", "/ui/feed", "/ui/graph", "/v1/openapi.yaml", "/v1/status", "/v1/models", "/v1/models/1", "/v1/runs", "/v1/theta",
		"/v1/users/u1", "/v1/users/u1/explain", "/v1/users/u1/forecast", "/no/such/path",
	}
)

// wantRefusal checks that requests with some headers get only health and metrics.
func wantRefusal(t *testing.T, s *site, code int, reason string, headers ...string) {
	t.Helper()
	for _, path := range guardedPaths {
		if got := s.get(path, headers...); got.code != code || !strings.Contains(got.body, reason) {
			t.Errorf("%s with %q: got %d %s", path, headers, got.code, got.body)
		}
	}
	for _, path := range openPaths {
		if got := s.get(path, headers...); got.code != http.StatusOK {
			t.Errorf("%s with %q: got %d %s", path, headers, got.code, got.body)
		}
	}
}

func wantEntry(t *testing.T, s *site, headers ...string) {
	t.Helper()
	if got := s.get("/v1/status", headers...); got.code != http.StatusOK {
		t.Errorf("with %q: got %d %s", headers, got.code, got.body)
	}
}

func TestLoopbackAnswersOnlyToItsOwnNames(t *testing.T) {
	t.Parallel()
	s := serve(t, "role: learn")
	for _, host := range []string{"localhost", "LOCALHOST:8642", "127.0.0.1:1", "127.0.0.2", "[::1]:8642"} {
		wantEntry(t, s, "Host", host)
	}
	for _, host := range []string{"example.test", "localhost.example.test:8642", "127.0.0.1.example.test", "192.0.2.1"} {
		wantRefusal(t, s, http.StatusForbidden, "Host", "Host", host)
	}
	for _, method := range []string{http.MethodPost, http.MethodPut, http.MethodDelete} {
		if got := s.ask(method, "/v1/users/u1"); got.code != http.StatusMethodNotAllowed {
			t.Errorf("%s: got %d", method, got.code)
		}
	}
	if policy := s.get("/").header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none';") || strings.Contains(policy, "unsafe") {
		t.Errorf("the page's policy is %q", policy)
	}
}

func TestAnotherAddressWithoutATokenServesOnlyHealthAndMetrics(t *testing.T) {
	t.Parallel()
	s := serve(t, "role: learn\nhttp: {listen: '0.0.0.0:0'}")
	for _, headers := range [][]string{nil, {"Host", "192.0.2.1:8642"}, {"Host", "localhost", "Authorization", "Bearer "}} {
		wantRefusal(t, s, http.StatusForbidden, "http.token", headers...)
	}
}

func TestATokenIsAskedForOnAnyAddress(t *testing.T) {
	t.Parallel()
	basic := func(pair string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(pair)) }
	for _, settings := range []string{"{token: 's3:cret'}", "{listen: '0.0.0.0:0', token_file: " + writeFile(t, "s3:cret\n") + "}"} {
		s := serve(t, "role: learn\nhttp: "+settings)
		for _, wrong := range []string{"", "Bearer", "Bearer s3", "Bearer s3:cret!", "s3:cret", basic("s3:cret"), basic(":")} {
			wantRefusal(t, s, http.StatusUnauthorized, "http.token", "Authorization", wrong)
		}
		for _, right := range []string{"Bearer s3:cret", "bearer s3:cret", basic(":s3:cret"), basic("anyone:s3:cret")} {
			wantEntry(t, s, "Authorization", right, "Host", "nextwhen.example.test")
		}
	}
}

func TestAnEmptyTokenFileStopsTheStart(t *testing.T) {
	c := config.Default()
	c.Role, c.DataDir, c.Listen, c.Embedded.RedisPort, c.TokenFile = config.RoleLearn, t.TempDir(), "127.0.0.1:0", 0, writeFile(t, "\n")
	if _, err := service.Start(t.Context(), c, slog.New(slog.DiscardHandler)); err == nil || !strings.Contains(err.Error(), "http.token_file") {
		t.Errorf("got %v", err)
	}
}
