// Package metrics exports a serve process's figures to Prometheus. No label
// holds a user, a type or anything else that the input chooses.
package metrics

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/nextwhen/nextwhen/internal/overview"
	"github.com/nextwhen/nextwhen/online"
	"github.com/nextwhen/nextwhen/store"
	"github.com/nextwhen/nextwhen/stream"
)

var verdicts = []online.Verdict{online.Published, online.Waiting, online.Passed, online.Refused, online.TooLittleData, online.Failed}

// Source is what a scrape asks.
type Source interface {
	// Status describes the whole deployment.
	Status(ctx context.Context) (overview.Status, error)
	// Problems returns what keeps this process from working now.
	Problems(ctx context.Context) []string
}

// Metrics holds the figures of one process. It is safe for concurrent use.
type Metrics struct {
	registry *registry
	volume   *volume

	counts                    []count
	skipped, alerts, retrains *prometheus.CounterVec
	requests                  *prometheus.CounterVec
	batches, runs             prometheus.Observer
	answers                   *prometheus.HistogramVec
	serving, swapOK, swapped  prometheus.Gauge
}

// count follows one field of store.Counts.
type count struct {
	prometheus.Counter
	of func(*store.Counts) int64
}

// New returns metrics in a registry of their own.
func New(source Source) *Metrics {
	r := &registry{Registry: prometheus.NewRegistry()}
	r.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), newScrape(r, source))
	follow := func(name, help string, of func(*store.Counts) int64) count {
		return count{r.counters(name, help).WithLabelValues(), of}
	}
	quick := []float64{.0005, .001, .0025, .005, .01, .02, .05, .1, .25, .5, 1, 2.5, 5, 10}
	m := &Metrics{
		registry: r, volume: newVolume(r),
		counts: []count{
			follow("records_total", "Records read from the input topics.", func(c *store.Counts) int64 { return c.Records }),
			follow("rejects_total", "Records that could not be used.", func(c *store.Counts) int64 { return c.Rejected }),
			follow("predictions_total", "Events that entered a history and got a prediction.", func(c *store.Counts) int64 { return c.Predicted }),
			follow("late_events_total", "Predicted events that were older than their user's newest.", func(c *store.Counts) int64 { return c.Late }),
			follow("forwarded_events_total", "Events sent on through the internal topic.", func(c *store.Counts) int64 { return c.Forwarded }),
			follow("backfilled_events_total", "Past events stored without a prediction.", func(c *store.Counts) int64 { return c.Backfilled }),
			follow("pooled_events_total", "Events that an earlier release stored as (other), as its list of types was full.", func(c *store.Counts) int64 { return c.Pooled }),
			follow("expired_records_total", "Records that Kafka deleted before they were read.", func(c *store.Counts) int64 { return c.Expired }),
			follow("damaged_histories_total", "Stored histories that could not be read, and started afresh.", func(c *store.Counts) int64 { return c.Damaged }),
			follow("stale_alerts_total", "Alerts withheld because they came of a backlog.", func(c *store.Counts) int64 { return c.StaleAlerts }),
		},
		skipped:  r.counters("skipped_total", "Records and events left out on purpose.", "reason"),
		alerts:   r.counters("alerts_total", "Alerts written.", "kind"),
		batches:  r.histograms("batch_duration_seconds", "Time from fetching a batch to having it in Kafka and Redis.", quick).WithLabelValues(),
		serving:  r.gauge("model_serving_version", "The version that this process predicts with; 0 is the running baseline."),
		swapOK:   r.gauge("model_swap_success", "Whether the last attempt to load the live version worked."),
		swapped:  r.gauge("model_swap_success_timestamp_seconds", "When this process last loaded a version; 0 if never."),
		retrains: r.counters("retrains_total", "Runs of this process's learner.", "verdict"),
		runs:     r.histograms("retrain_duration_seconds", "Time that a run of the learner took.", prometheus.ExponentialBuckets(1, 2, 12)).WithLabelValues(),
		requests: r.counters("http_requests_total", "HTTP requests answered.", "route", "code"),
		answers:  r.histograms("http_request_duration_seconds", "Time to answer an HTTP request.", quick, "route"),
	}
	r.MustRegister(m.volume)
	m.swapOK.Set(1)
	// A series that starts at 1 shows no increase, so those that alerts watch start at 0.
	for _, verdict := range verdicts {
		m.retrains.WithLabelValues(string(verdict))
	}
	return m
}

// Names returns the name of every metric that starts with nextwhen_, sorted.
func Names() []string { return slices.Sorted(slices.Values(New(nil).registry.names)) }

// Handler serves the metrics.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry.Registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8})
}

// Batch counts what a processor has applied.
func (m *Metrics) Batch(b *stream.BatchReport) {
	for _, c := range m.counts {
		c.Add(float64(c.of(&b.Counts)))
	}
	for reason, n := range b.Counts.Skipped {
		m.skipped.WithLabelValues(reason).Add(float64(n))
	}
	m.alerts.WithLabelValues("watch").Add(float64(b.Counts.WatchAlerts))
	m.alerts.WithLabelValues("deadline").Add(float64(b.Counts.DeadlineAlerts))
	m.alerts.WithLabelValues("overdue").Add(float64(b.Counts.OverdueAlerts))
	m.alerts.WithLabelValues("odd").Add(float64(b.Counts.OddAlerts))
	m.alerts.WithLabelValues("feed").Add(float64(b.Counts.FeedAlerts))
	m.alerts.WithLabelValues("resolved").Add(float64(b.Counts.ResolvedAlerts))
	if b.Took > 0 {
		m.batches.Observe(b.Took.Seconds())
	}
}

// Swap notes an attempt to load a version.
func (m *Metrics) Swap(version int, err error) {
	if m.swapOK.Set(truth(err == nil)); err == nil {
		m.serving.Set(float64(version))
		m.swapped.SetToCurrentTime()
	}
}

// Run counts a run of the learner.
func (m *Metrics) Run(run online.Run) {
	m.retrains.WithLabelValues(string(run.Verdict)).Inc()
	m.runs.Observe(run.Seconds)
}

// Request counts an HTTP request. Its route is a pattern, never a path.
func (m *Metrics) Request(route string, code int, took time.Duration) {
	m.requests.WithLabelValues(route, strconv.Itoa(code)).Inc()
	m.answers.WithLabelValues(route).Observe(took.Seconds())
}
