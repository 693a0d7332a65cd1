//go:build unix

package web_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/nextwhen/nextwhen/internal/metrics"
	"github.com/nextwhen/nextwhen/internal/testbed"
	"github.com/nextwhen/nextwhen/model/sim"
	"github.com/nextwhen/nextwhen/store"
)

// scrape returns the page of metrics, and our series without their prefix.
func (s *site) scrape() (page string, series map[string]float64) {
	page, series = s.get("/metrics").body, map[string]float64{}
	for line := range strings.Lines(page) {
		if at := strings.LastIndex(line, " "); strings.HasPrefix(line, "nextwhen_") {
			series[line[len("nextwhen_"):at]] = must(strconv.ParseFloat(strings.TrimSpace(line[at:]), 64))
		}
	}
	return page, series
}

func TestAFailedSwapShowsUntilOneWorks(t *testing.T) {
	t.Parallel()
	s := serve(t, "role: predict\nmodel: {family: markov}")
	s.populate(sim.Independent(2), 20, time.Minute, "1")
	check(t, s.Store.Update(t.Context(), "", func(store.Registry) (store.Change, error) {
		return store.Change{Live: 2, Add: &store.Version{Number: 2, File: []byte("damaged"), Info: []byte("{}")}}, nil
	}))
	await := func(success, live float64) {
		testbed.Eventually(t, "the swap's metrics", func() bool {
			_, series := s.scrape()
			return series["model_swap_success"] == success && series["model_live_version"] == live && series["model_serving_version"] == 1
		})
	}
	await(0, 2)
	s.run("models", "rollback")
	await(1, 1)
}

func TestWithoutRedisHealthAndMetricsStillAnswer(t *testing.T) {
	t.Parallel()
	redis := miniredis.RunT(t)
	s := serve(t, "role: learn\nredis: {url: 'redis://"+redis.Addr()+"'}")
	redis.SetError("ERR out of order")
	wantAnswers(t, s, readSpec(t, s), []exchange{
		{"/healthz", "/healthz", 200, "ok"},
		{"/readyz", "/readyz", 503, "out of order"},
		{"/v1/status", "/v1/status", 503, "out of order"},
		{showRoute, "/v1/users/ann", 503, "out of order"},
		{"/metrics", "/metrics", 200, "nextwhen_status_up 0"},
		{"/metrics", "/metrics", 200, "nextwhen_ready 0"},
	})
}

func testMetrics(t *testing.T, s *site) {
	status := must(s.Status(t.Context()))
	learning := status.Learning()
	page, series := s.scrape()
	for name, want := range map[string]float64{
		"records_total": float64(status.Counts.Records), "predictions_total": float64(status.Counts.Predicted), "rejects_total": 2,
		"lag_records": 0, "partitions": 4, "partitions_idle": 0, "ready": 1, "status_up": 1, "learner_up": 1, "model_swap_success": 1,
		"model_live_version": float64(learning.Model.Version), "model_serving_version": float64(learning.Model.Version),
		"retrain_duration_seconds_count": float64(learning.LastRun.Number), `retrains_total{verdict="failed"}`: 0,
		`retrains_total{verdict="published"}`:                                      float64(learning.Model.Version),
		`retrain_last_verdict{verdict="` + string(learning.LastRun.Verdict) + `"}`: 1,
		`http_requests_total{code="404",route="/v1/users/{id}/explain"}`:           1,
	} {
		if got, ok := series[name]; !ok || got != want {
			t.Errorf("%s is %v (present: %v), want %v", name, got, ok, want)
		}
	}
	for _, name := range []string{"batch_duration_seconds_sum", "model_swap_success_timestamp_seconds", `quality_accuracy_ratio{model="live"}`} {
		if series[name] <= 0 {
			t.Errorf("%s is %v", name, series[name])
		}
	}
	for _, name := range metrics.Names() {
		if !strings.Contains(page, "# TYPE "+name+" ") && name != "nextwhen_skipped_total" && !strings.HasPrefix(name, "nextwhen_volume_") {
			t.Errorf("%s is not exported", name)
		}
	}
	if slices.ContainsFunc([]string{"u20", "script", "nobody"}, func(text string) bool { return strings.Contains(page, `"`+text) || strings.Contains(page, "/"+text) }) {
		t.Errorf("a label holds a user or a type:\n%s", page)
	}
	if problems := must(promlint.New(strings.NewReader(page)).Lint()); len(problems) > 0 {
		t.Errorf("the metrics break Prometheus's conventions: %v", problems)
	}
}
