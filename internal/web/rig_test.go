//go:build unix

package web_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/cli"
	"github.com/nextwhen/nextwhen/internal/config"
	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/internal/service"
	"github.com/nextwhen/nextwhen/internal/testbed"
	"github.com/nextwhen/nextwhen/model/sim"
	"github.com/nextwhen/nextwhen/stream"
)

// awkward names are used for users, and the first five for types too.
var awkward = []string{
	`<script>alert(1)</script>`, `a/b{c}`, `=SUM("x",'y')`, `100%25 & more?#`, `..`,
	`.`, `/`, `x/explain`, `../../metrics`, `"><img src=x onerror=alert(1)>`, ` é 日本 `,
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeFile(t testing.TB, content string) string {
	file := filepath.Join(t.TempDir(), "file.yaml")
	check(t, os.WriteFile(file, []byte(content), 0o600))
	return file
}

// site is a serve process on embedded servers, inside the test.
type site struct {
	*service.Service
	t        testing.TB
	base     string
	settings string
}

// serve starts a site with settings in YAML. Unless they say otherwise, it listens on loopback.
func serve(t testing.TB, settings string, options ...service.Option) *site {
	t.Helper()
	c := must(config.Load(writeFile(t, settings), pflag.NewFlagSet("", pflag.PanicOnError)))
	c.DataDir, c.Embedded.KafkaPort, c.Embedded.RedisPort = t.TempDir(), 0, 0
	if c.Listen == config.Default().Listen {
		c.Listen = "127.0.0.1:0"
	}
	ctx, stop := context.WithCancel(context.Background())
	running, err := service.Start(ctx, c, slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})), options...)
	t.Cleanup(func() {
		if stop(); running != nil {
			check(t, running.Wait())
		}
	})
	check(t, err)
	ports := running.Config.Embedded
	s := &site{
		Service: running, t: t, base: "http://127.0.0.1:" + testbed.Port(running.Config.Listen),
		settings: writeFile(t, fmt.Sprintf("%s\nembedded: {kafka_port: %d, redis_port: %d}", settings, ports.KafkaPort, ports.RedisPort)),
	}
	testbed.Eventually(t, "readiness", func() bool { return s.get("/readyz").code == http.StatusOK })
	return s
}

// run returns what a command prints about the site.
func (s *site) run(args ...string) string {
	s.t.Helper()
	var stdout, stderr bytes.Buffer
	if cli.Run(s.t.Context(), append([]string{"--config", s.settings}, args...), nil, &stdout, &stderr) != 0 {
		s.t.Fatalf("%q failed: %s", args, &stderr)
	}
	return stdout.String()
}

// simulated returns the events of some users, which end about now. visit may change each event.
func simulated(p sim.Process, users int, span time.Duration, visit func(*event.Event)) (events []ingest.Event) {
	options := sim.Options{Users: users, Duration: span, Start: event.FromTime(time.Now().Add(-span)), Tick: time.Millisecond, Seed: uint64(span)}
	if _, ends := p.(*sim.Life); ends { // otherwise none would be open by now
		options.Arrivals = span
	}
	for e := range sim.Events(p, options) {
		visit(&e.Event)
		events = append(events, ingest.Event{Event: e.Event})
	}
	return events
}

func (s *site) simulate(p sim.Process, users int, span time.Duration, visit func(*event.Event)) {
	s.t.Helper()
	s.send(simulated(p, users, span, visit))
}

// send waits until the events are applied.
func (s *site) send(events []ingest.Event) {
	s.t.Helper()
	sender := stream.NewSender(s.Kafka, "events")
	for _, e := range events {
		check(s.t, sender.Send(s.t.Context(), e))
	}
	check(s.t, sender.Flush(s.t.Context()))
	s.settle()
}

func asItIs(*event.Event) {}

// makeAwkward renames the five types of a planted process, and its first users.
func makeAwkward(e *event.Event) {
	e.Type = awkward[must(strconv.Atoi(e.Type[1:]))]
	if user := must(strconv.Atoi(e.User[1:])); user <= len(awkward) {
		e.User = awkward[user%len(awkward)]
	}
}

// produce sends raw records, and waits until they are applied.
func (s *site) produce(records ...string) {
	s.t.Helper()
	for _, record := range records {
		must(s.Kafka.Produce(s.t.Context(), "events", []kafka.Message{{Key: []byte("key"), Value: []byte(record)}}))
	}
	s.settle()
}

func (s *site) settle() {
	s.t.Helper()
	// The lag is read log by log, so a forwarded event can slip between two of them once.
	for range 2 {
		testbed.Eventually(s.t, "the lag to end", func() bool {
			status, err := s.Status(s.t.Context())
			return err == nil && status.Lag != nil && *status.Lag == 0
		})
	}
}

// learn has the learner store a version, and waits until every partition serves the live one.
func (s *site) learn() {
	s.t.Helper()
	s.run("retrain", "--wait")
	s.awaitSwap()
}

// populate simulates users, and trains on their events.
func (s *site) populate(p sim.Process, users int, span time.Duration, seeds ...string) {
	s.t.Helper()
	events := simulated(p, users, span, asItIs)
	s.send(events)
	s.train(events, seeds...)
}

// train imports a model of some events for each seed. No gate can refuse those.
func (s *site) train(all []ingest.Event, seeds ...string) {
	s.t.Helper()
	var lines []byte
	for _, e := range all {
		lines = append(ingest.AppendRecord(lines, e), '\n')
	}
	events, file := filepath.Join(s.t.TempDir(), "events.jsonl"), filepath.Join(s.t.TempDir(), "trained.model")
	check(s.t, os.WriteFile(events, lines, 0o600))
	for _, seed := range seeds {
		s.run("train", events, "-o", file, "--seed", seed)
		s.run("models", "import", file)
	}
	s.awaitSwap()
}

func (s *site) awaitSwap() {
	s.t.Helper()
	testbed.Eventually(s.t, "the swap", func() bool {
		status := must(s.Status(s.t.Context()))
		live := status.Learning().Model
		if live == nil {
			s.t.Fatalf("no model came of %+v", status.Learning().LastRun)
		}
		for _, p := range status.Partitions {
			if p.Model != live.Version {
				return false
			}
		}
		return true
	})
}

type answer struct {
	code   int
	header http.Header
	body   string
}

// get asks for a path, with headers as pairs of name and value.
func (s *site) get(path string, headers ...string) answer {
	return s.ask(http.MethodGet, path, headers...)
}

func (s *site) ask(method, path string, headers ...string) answer {
	return s.request(method, path, "", headers...)
}

func (s *site) post(path, body string, headers ...string) answer {
	return s.request(http.MethodPost, path, body, headers...)
}

func (s *site) request(method, path, body string, headers ...string) answer {
	request := must(http.NewRequestWithContext(s.t.Context(), method, s.base+path, strings.NewReader(body)))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return answer{body: err.Error()}
	}
	defer response.Body.Close()
	return answer{response.StatusCode, response.Header, string(must(io.ReadAll(response.Body)))}
}

func decode[T any](t testing.TB, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return value
}

// userPath names a user in the path if a URL can, and ends where more parameters may follow.
func userPath(id, question string) string {
	if id == "." || id == ".." || id == "/" {
		return "/v1/users/-" + question + "?id=" + url.QueryEscape(id) + "&"
	}
	return "/v1/users/" + url.PathEscape(id) + question + "?"
}
