package metrics

import (
	"cmp"
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/nextwhen/nextwhen/online"
	"github.com/nextwhen/nextwhen/stream"
)

// statusTimeout leaves a scrape well within Prometheus's default of ten seconds.
const statusTimeout = 3 * time.Second

// scrape collects the gauges that are read when Prometheus asks. One that is unknown is left out.
type scrape struct {
	source Source
	all    []*prometheus.Desc

	ready, up                                     *prometheus.Desc
	lag, partitions, idle, warnings               *prometheus.Desc
	learner, live, pinned, created                *prometheus.Desc
	rejecting, poor, held                         *prometheus.Desc
	lastRun, lastVerdict                          *prometheus.Desc
	likelihood, accuracy, confidence, waitCovered *prometheus.Desc
}

func newScrape(r *registry, source Source) *scrape {
	s := &scrape{source: source}
	gauge := func(name, help string, labels ...string) *prometheus.Desc {
		s.all = append(s.all, prometheus.NewDesc(r.name(name), help, labels, nil))
		return s.all[len(s.all)-1]
	}
	s.ready = gauge("ready", "Whether this process can work now, as /readyz says.")
	s.up = gauge("status_up", "Whether this scrape could read the deployment's status from Redis.")
	s.lag = gauge("lag_records", "Records that the deployment has yet to apply.")
	s.partitions = gauge("partitions", "The deployment's home partitions.")
	s.idle = gauge("partitions_idle", "The deployment's home partitions with no processor at work.")
	s.warnings = gauge("warnings", "The warnings in the deployment's status.")
	s.rejecting = gauge("rejecting", "Whether nearly all of the deployment's newest records were rejected.")
	s.learner = gauge("learner_up", "Whether the deployment has an active learner.")
	s.live = gauge("model_live_version", "The deployment's live version; 0 if there is none.")
	s.pinned = gauge("model_pinned", "Whether the live version is pinned.")
	s.created = gauge("model_created_timestamp_seconds", "When the live version was stored.")
	s.lastRun = gauge("retrain_last_timestamp_seconds", "When the deployment's last run ended.")
	s.lastVerdict = gauge("retrain_last_verdict", "1 for the verdict of the deployment's last run.", "verdict")
	s.held = gauge("retrain_held_events", "Events that the last run held back, as they look garbled.")
	s.poor = gauge("quality_poor", "Whether the live version does far worse than its baseline on recent events.")
	s.likelihood = gauge("quality_log_likelihood_nats", "Mean log-likelihood of arriving events, with time in seconds.", "model")
	s.accuracy = gauge("quality_accuracy_ratio", "Share of arriving events whose type was the likeliest.", "model")
	s.confidence = gauge("quality_confidence_ratio", "Mean chance given to the likeliest type; if calibrated, the accuracy.", "model")
	s.waitCovered = gauge("quality_wait_coverage_ratio", "Share of waits between p10 and p90; if calibrated, 0.8.", "model")
	return s
}

// Describe implements prometheus.Collector.
func (s *scrape) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range s.all {
		out <- desc
	}
}

// gauges takes the figures of one scrape.
type gauges chan<- prometheus.Metric

func (g gauges) set(desc *prometheus.Desc, value float64, labels ...string) {
	g <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
}

// Collect implements prometheus.Collector.
func (s *scrape) Collect(out chan<- prometheus.Metric) {
	g := gauges(out)
	g.set(s.ready, truth(len(s.source.Problems(context.Background())) == 0))
	ctx, cancel := context.WithTimeout(context.Background(), statusTimeout)
	defer cancel()
	status, err := s.source.Status(ctx)
	if g.set(s.up, truth(err == nil)); err == nil {
		s.processing(g, status.Status)
		s.learning(g, status.Learning())
	}
}

func (s *scrape) processing(g gauges, status stream.Status) {
	if status.Lag != nil {
		g.set(s.lag, float64(*status.Lag))
	}
	idle := 0.0
	for _, p := range status.Partitions {
		idle += truth(p.Processor == "")
	}
	g.set(s.partitions, float64(len(status.Partitions)))
	g.set(s.idle, idle)
	g.set(s.rejecting, truth(status.Recent.Rejecting))
	g.set(s.warnings, float64(len(status.Warnings)))
}

func (s *scrape) learning(g gauges, status online.Status) {
	var live online.VersionInfo
	if status.Model != nil {
		live = *status.Model
		g.set(s.created, float64(live.Created.Unix()))
	}
	g.set(s.live, float64(live.Version))
	g.set(s.pinned, truth(live.Pinned))
	g.set(s.learner, truth(status.Learner != nil))
	g.set(s.held, float64(cmp.Or(status.Held, &online.Omission{}).Events))
	g.set(s.poor, truth(status.Quality != nil && status.Quality.Poor))
	if run := status.LastRun; run != nil {
		g.set(s.lastRun, float64(run.Started.Unix())+run.Seconds)
		for _, verdict := range verdicts {
			g.set(s.lastVerdict, truth(run.Verdict == verdict), string(verdict))
		}
	}
	if q := status.Quality; q != nil {
		for model, scores := range map[string]online.LiveScores{"live": q.LiveScores, "baseline": q.Baseline} {
			g.set(s.likelihood, scores.LogLikelihood, model)
			g.set(s.accuracy, scores.Accuracy, model)
			g.set(s.confidence, scores.Confidence, model)
			g.set(s.waitCovered, scores.WaitCoverage, model)
		}
	}
}
