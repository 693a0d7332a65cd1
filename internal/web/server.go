// Package web serves the HTTP API, the metrics and the dashboard.
package web

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"runtime"
	"strings"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/forecast"
	"github.com/nextwhen/nextwhen/internal/graph"
	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/internal/metrics"
	"github.com/nextwhen/nextwhen/internal/query"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/store"
	"github.com/nextwhen/nextwhen/stream"
)

// Options give a server what it answers from.
type Options struct {
	Process metrics.Source
	Store   *store.Store
	Metrics *metrics.Metrics
	Feed    *Feed
	Totals  *forecast.Live
	// Kafka and Topics give the dashboard its rejects and alerts.
	Kafka  *kafka.Client
	Topics stream.Layout
	// Query says what a prediction holds, and Input how a time is read.
	Query model.Query
	Input ingest.Options
	// Limits bound a posted history. Intake takes posted events, and is nil in a process that only learns.
	Limits event.Limits
	Intake *stream.Intake
	// PostRate is the most requests a second to each path that takes POST.
	PostRate int
	// Token, if not empty, is asked of every request but those for health and metrics.
	Token string
	// Truth, if not nil, returns the graph that simulated events come from now.
	Truth func() *graph.Graph
	Log   *slog.Logger
}

// server holds what requests share.
type server struct {
	Options
	guard  guard
	live   *query.Live
	viewer query.Viewer
	graphs graphCache
	routes *http.ServeMux
	topics topics
	// Work of each kind has a lane to itself, so that a slow kind holds up no other.
	probes, reports, lookups, heavy *lane
}

// Serve answers requests until ctx ends.
func Serve(ctx context.Context, listener net.Listener, o Options) error {
	address, _ := listener.Addr().(*net.TCPAddr)
	cores := min(runtime.GOMAXPROCS(0), runtime.NumCPU())
	o.Input.Registry = o.Input.Registry.Shared() // each request has a decoder of its own
	s := &server{
		Options: o, guard: newGuard(o.Token, address != nil && address.IP.IsLoopback()), live: query.NewLive(o.Store), routes: http.NewServeMux(),
		viewer: query.Viewer{Query: o.Query}, topics: newTopics(o.Topics),
		probes: newLane(2), reports: newLane(4), lookups: newLane(max(2, cores/2)), heavy: newLane(max(1, cores/4)),
	}
	if s.guard.closed() {
		o.Log.Warn(errNeedsToken.Error())
	}
	s.route()
	s.routeEveryone()
	s.routePosts()
	server := &http.Server{
		Handler: s, MaxHeaderBytes: 64 << 10, ErrorLog: slog.NewLogLogger(o.Log.Handler(), slog.LevelWarn),
		ReadTimeout: readTimeout, WriteTimeout: writeTimeout, IdleTimeout: 2 * time.Minute,
	}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve HTTP: %w", err)
	}
	return nil
}

func (s *server) route() {
	s.routes.Handle("GET /healthz", text(http.StatusOK, "ok"))
	s.routes.Handle("GET /readyz", s.probes.answer(s.ready))
	s.routes.Handle("GET /metrics", s.Metrics.Handler())

	s.protect("/v1/users/{id}", s.user())
	s.protect("/v1/users/{id}/explain", s.heavy.answer(s.explain, "id", "at", "type"))
	s.protect("/v1/users/{id}/forecast", s.heavy.answer(s.forecast, "id", "at", "type", "within", "rollouts", "seed"))
	s.protect("/v1/forecast", newLane(1).answer(s.totals, "within", "type", "by", "at"))
	s.protect("/v1/theta", s.heavy.answer(s.theta, "version", "diff", "format"))
	s.protect("/v1/status", s.reports.answer(s.status))
	s.protect("/v1/models", s.reports.answer(s.models))
	s.protect("/v1/models/{version}", s.reports.answer(s.model))
	s.protect("/v1/runs", s.reports.answer(s.runs))
	s.routeFiles("spec", "/v1/")

	s.routeFiles("dashboard", "/ui/")
	s.protect("/ui/feed", s.lookups.answer(s.Feed.answer))
	s.protect("/ui/graph", s.heavy.answer(s.graphView, "version", "diff", "type", "narrow"))
	s.protect("/ui/rejects", s.topics.lane.answer(s.rejects))
	s.protect("/ui/alerts", s.topics.lane.answer(s.alerts))
	s.protect("/", failure(problem{http.StatusNotFound, errors.New("no such path: /v1/openapi.yaml lists them")}))
}

func (s *server) protect(route string, handler http.Handler) {
	s.routes.Handle("GET "+route, s.guard.protect(handler))
}

// ServeHTTP adds what every answer has: headers that confine a browser, a count and a log line.
func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	began, header := time.Now(), w.Header()
	header.Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "+
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cache-Control", "no-store")
	recorder := &codeRecorder{ResponseWriter: w, code: http.StatusOK}
	s.routes.ServeHTTP(recorder, r)
	// The path may name a person, so only its pattern is kept.
	_, route, matched := strings.Cut(r.Pattern, " ")
	if !matched {
		route = "other"
	}
	s.Metrics.Request(route, recorder.code, time.Since(began))
	s.Log.Debug("answered a request", "route", route, "code", recorder.code, "took", time.Since(began))
}

type codeRecorder struct {
	http.ResponseWriter
	code int
}

func (c *codeRecorder) WriteHeader(code int) {
	c.code = code
	c.ResponseWriter.WriteHeader(code)
}

// Unwrap lets an http.ResponseController reach the connection.
func (c *codeRecorder) Unwrap() http.ResponseWriter { return c.ResponseWriter }
