//go:build unix

package web_test

import (
	"encoding/csv"
	"encoding/xml"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/testbed"
	"github.com/nextwhen/nextwhen/model/sim"
)

// exchange is a request, and what must come of it.
type exchange struct {
	route, path string
	code        int
	holds       string
}

func wantAnswers(t *testing.T, s *site, described *spec, exchanges []exchange) {
	t.Helper()
	for _, e := range exchanges {
		got := s.get(e.path)
		if got.code != e.code || !strings.Contains(got.body, e.holds) {
			t.Errorf("%s: got %d %.300s, want %d with %s", e.path, got.code, got.body, e.code, e.holds)
		}
		described.checkAnswer(t, e.route, got)
	}
}

const showRoute, explainRoute, forecastRoute = "/v1/users/{id}", "/v1/users/{id}/explain", "/v1/users/{id}/forecast"

func TestAnswersBeforeThereIsAModel(t *testing.T) {
	t.Parallel()
	s := serve(t, "role: predict")
	described := readSpec(t, s)
	wantAnswers(t, s, described, []exchange{
		{showRoute, "/v1/users/ann", 404, `no such user: \"ann\"`},
		{"/v1/theta", "/v1/theta", 404, "no model"},
		{"/v1/forecast", "/v1/forecast", 409, "no events"},
		{"/v1/users", "/v1/users", 200, `{"users":[]}`},
		{"/v1/worklist", "/v1/worklist", 404, "a worklist needs a model"},
		{"/v1/models", "/v1/models", 200, "[]"},
		{"/v1/runs", "/v1/runs", 200, "[]"},
		{"/v1/status", "/v1/status", 200, `"model":null`},
		{"/healthz", "/healthz", 200, "ok"},
		{"/readyz", "/readyz", 200, "ready"},
	})
	s.produce(`{"user":"ann","type":"a","time":5}`, `{"user":"bob","type":"a","time":1}`, `{"user":"bob","type":"b","time":7}`, `{"user":"bob","type":"a","time":3}`)
	wantAnswers(t, s, described, []exchange{
		{showRoute, "/v1/users/ann?curves=true", 200, `"history":1`},
		{showRoute, "/v1/users/bob?at=10", 200, `"at":10,"silence":3,"model":0,"history":3`},
		{explainRoute, "/v1/users/ann/explain", 409, "no model"},
		{forecastRoute, "/v1/users/bob/forecast?within=10s", 200, `"model":0`},
	})
	described.checkRecords(t, "prediction", s.run("tail", "--from-start", "--count", "4"))
}

func TestAWorkingDeployment(t *testing.T) {
	t.Parallel()
	s := serve(t, "model: {family: lowrank}\noutput: {surprise: true, causes: true, watch: ['..:30s:0.01']}\nalerts: {overdue: 0.1, grace: 0s}")
	s.simulate(sim.Planted(5, 1), 60, 2*time.Minute, makeAwkward)
	s.learn()
	s.learn()
	s.simulate(sim.Planted(5, 1), 60, 20*time.Second, func(e *event.Event) {
		makeAwkward(e)
		e.User += " again"
	})
	s.produce("not JSON", "\xff\xfe")
	testbed.Eventually(t, "live quality", func() bool { return strings.Contains(s.get("/v1/status").body, `"quality":{`) })

	run := func(name string, test func(*testing.T, *site)) {
		t.Run(name, func(t *testing.T) {
			own := *s
			own.t = t
			test(t, &own)
		})
	}
	run("answers are as described", testAnswers)
	run("commands say the same", testCommandsAgree)
	run("awkward ids work", testAwkwardIDs)
	run("awkward types stay text", testAwkwardTypes)
	run("metrics agree with the status", testMetrics)
	run("a forgotten user is gone", testForgetting)
}

func testAnswers(t *testing.T, s *site) {
	described := readSpec(t, s)
	exchanges := []exchange{
		{showRoute, "/v1/users/u20", 200, `"watch":[{"type":"..","seconds":30`},
		{showRoute, "/v1/users/u20?at=last&curves=true", 200, `"curves":{`},
		{showRoute, "/v1/users/u20?at=soon", 400, "soon"},
		{showRoute, "/v1/users/u20?curves=perhaps", 400, "curves cannot be"},
		{showRoute, "/v1/users/u20?at=%zz", 400, "malformed"},
		{explainRoute, "/v1/users/u20/explain?type=..", 200, `"type":".."`},
		{explainRoute, "/v1/users/u20/explain?type=nothing", 400, "nothing"},
		{explainRoute, "/v1/users/nobody/explain", 404, "no such user"},
		{forecastRoute, "/v1/users/u20/forecast?within=1m,10s&within=5s&rollouts=50", 200, `"seconds":5,"rollouts":50`},
		{forecastRoute, "/v1/users/u20/forecast?within=60", 400, "not a duration"},
		{forecastRoute, "/v1/users/u20/forecast?withn=1m", 400, "within"},
		{forecastRoute, "/v1/users/u20/forecast?rollouts=1000000000", 400, "at most"},
		{forecastRoute, "/v1/users/u20/forecast?seed=-1", 400, "seed cannot be"},
		{forecastRoute, "/v1/users/nobody/forecast", 404, "no such user"},
		{"/v1/forecast", "/v1/forecast?within=10s,1h&type=..", 200, `"types":[{"type":"..","count":`},
		{"/v1/forecast", "/v1/forecast?within=0s", 400, "from 1ms"},
		{"/v1/forecast", "/v1/forecast?by=country", 400, "no event has the attribute"},
		{"/v1/users", "/v1/users?prefix=u2&limit=1", 200, `"user":"u20"`},
		{"/v1/users", "/v1/users?order=oldest", 400, "choose from id, recent"},
		{"/v1/worklist", "/v1/worklist?limit=1", 200, `"watch":[{"type":".."`},
		{"/v1/worklist", "/v1/worklist?format=xlsx", 400, "choose from json, csv, parquet"},
		{"/v1/theta", "/v1/theta?version=1", 200, `"version": 1`},
		{"/v1/theta", "/v1/theta?diff=1", 200, `"from": 1`},
		{"/v1/theta", "/v1/theta?format=csv", 200, "cause,effect,theta,active,lift,gain"},
		{"/v1/theta", "/v1/theta?format=table", 200, "not causation"},
		{"/v1/theta", "/v1/theta?format=dot", 200, "digraph"},
		{"/v1/theta", "/v1/theta?format=svg", 200, "<svg"},
		{"/v1/theta", "/v1/theta?format=svg&diff=1", 400, "choose from table, csv, json"},
		{"/v1/theta", "/v1/theta?version=99", 404, "99"},
		{"/v1/models", "/v1/models", 200, `"quality":{`},
		{"/v1/models/{version}", "/v1/models/1", 200, `"version":1`},
		{"/v1/models/{version}", "/v1/models/0", 400, "numbered from 1"},
		{"/v1/runs", "/v1/runs", 200, `"verdict":"published"`},
		{"/v1/status", "/v1/status", 200, `"rejected":2`},
		{"/metrics", "/metrics", 200, "go_goroutines"},
		{"/healthz", "/healthz", 200, "ok"},
		{"/readyz", "/readyz", 200, "ready"},
	}
	wantAnswers(t, s, described, exchanges)
	for route, methods := range described.api.Paths {
		if _, isGet := methods["get"]; isGet && !slices.ContainsFunc(exchanges, func(e exchange) bool { return e.route == route }) {
			t.Errorf("%s is described, but not tried", route)
		}
	}
	counts := must(s.Status(t.Context())).Counts
	described.checkRecords(t, "prediction", s.run("tail", "--from-start", "--count", fmt.Sprint(counts.Predicted)))
	described.checkRecords(t, "reject", s.run("tail", "--from-start", "--rejects", "--count", "2"))
	testbed.Eventually(t, "alerts of both kinds", func() bool {
		counts = must(s.Status(t.Context())).Counts
		return counts.WatchAlerts > 0 && counts.OverdueAlerts > 0
	})
	described.checkRecords(t, "alert", s.run("tail", "--from-start", "--alerts", "--count", fmt.Sprint(counts.WatchAlerts+counts.OverdueAlerts+counts.FeedAlerts+counts.ResolvedAlerts)))
}

func testCommandsAgree(t *testing.T, s *site) {
	for path, command := range map[string]string{
		"/v1/users/u20?at=last":                            "user show u20 --at last",
		"/v1/users/u20/explain?at=last":                    "user explain u20 --at last",
		"/v1/users/u20/forecast?at=last&type=..&within=1m": "user forecast u20 --at last --type .. --within 1m",
		"/v1/forecast?at=end&within=10s":                   "forecast --at end --within 10s",
		"/v1/theta":                                        "theta", "/v1/theta?diff=1": "theta --diff 1", "/v1/models/1": "models show 1",
	} {
		got, want := s.get(path).body, s.run(append(strings.Fields(command), "--json")...)
		if !reflect.DeepEqual(decode[any](t, got), decode[any](t, want)) {
			t.Errorf("%s gives\n%s\nbut %s gives\n%s", path, got, command, want)
		}
	}
}

func testAwkwardIDs(t *testing.T, s *site) {
	for i, id := range awkward {
		asked := awkward[i%5]
		for _, path := range []string{
			userPath(id, ""), userPath(id, "/explain") + "type=" + url.QueryEscape(asked),
			userPath(id, "/forecast") + "within=1s&rollouts=10&type=" + url.QueryEscape(asked),
		} {
			if got := s.get(path); got.code != http.StatusOK || decode[struct{ User string }](t, got.body).User != id || strings.Contains(got.body, "<") {
				t.Errorf("%s: got %d %.300s", path, got.code, got.body)
			}
		}
	}
}

func testAwkwardTypes(t *testing.T, s *site) {
	var drawing struct {
		Labels []string `xml:"g>text"`
	}
	svg, dot := s.get("/v1/theta?format=svg").body, s.get("/v1/theta?format=dot").body
	check(t, xml.Unmarshal([]byte(svg), &drawing))
	types := decode[struct{ Types []string }](t, s.get("/v1/theta").body).Types
	for _, name := range awkward[:5] {
		quoted := `  "` + strings.NewReplacer(`"`, `\"`, "&", "&amp;").Replace(name) + `";`
		if !slices.Contains(types, name) || !slices.Contains(drawing.Labels, name) || !strings.Contains(dot, quoted) {
			t.Errorf("%s is not in each of %q, %q and %s", name, types, drawing.Labels, dot)
		}
	}
	if strings.Contains(svg, "<script") {
		t.Error("the drawing holds a script")
	}
	cells := slices.Concat(must(csv.NewReader(strings.NewReader(s.get("/v1/theta?format=csv").body)).ReadAll())...)
	if !slices.Contains(cells, "'"+awkward[2]) || slices.Contains(cells, awkward[2]) {
		t.Errorf("a spreadsheet would run a cell of %q", cells)
	}
}

func testForgetting(t *testing.T, s *site) {
	s.produce(`{"user":"leaver","type":".."}`)
	testbed.Eventually(t, "the feed", func() bool { return strings.Contains(s.get("/ui/feed").body, "leaver") })
	s.run("user", "forget", "leaver")
	for _, question := range []string{"", "/explain", "/forecast"} {
		if got := s.get(userPath("leaver", question)); got.code != http.StatusNotFound {
			t.Errorf("%s: got %d %s", question, got.code, got.body)
		}
	}
	testbed.Eventually(t, "the feed to forget", func() bool { return !strings.Contains(s.get("/ui/feed").body, "leaver") })
}
