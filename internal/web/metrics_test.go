//go:build unix

package web_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/nextwhen/nextwhen/internal/metrics"
)

func testMetrics(t *testing.T, s *site) {
	status := must(s.Status(t.Context()))
	learning, page := status.Learning(), s.get("/metrics").body
	series := map[string]float64{}
	for line := range strings.Lines(page) {
		if at := strings.LastIndex(line, " "); strings.HasPrefix(line, "nextwhen_") {
			series[line[len("nextwhen_"):at]] = must(strconv.ParseFloat(strings.TrimSpace(line[at:]), 64))
		}
	}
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
		if !strings.Contains(page, "# TYPE "+name+" ") && name != "nextwhen_skipped_total" {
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
