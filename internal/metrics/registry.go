package metrics

import "github.com/prometheus/client_golang/prometheus"

// registry gives each metric the prefix, and keeps a list of their names.
type registry struct {
	*prometheus.Registry
	names []string
}

func (r *registry) name(short string) string {
	r.names = append(r.names, "nextwhen_"+short)
	return r.names[len(r.names)-1]
}

func (r *registry) counters(name, help string, labels ...string) *prometheus.CounterVec {
	counters := prometheus.NewCounterVec(prometheus.CounterOpts{Name: r.name(name), Help: help}, labels)
	r.MustRegister(counters)
	return counters
}

func (r *registry) gauge(name, help string) prometheus.Gauge {
	gauge := prometheus.NewGauge(prometheus.GaugeOpts{Name: r.name(name), Help: help})
	r.MustRegister(gauge)
	return gauge
}

func (r *registry) histograms(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
	histograms := prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: r.name(name), Help: help, Buckets: buckets}, labels)
	r.MustRegister(histograms)
	return histograms
}

func truth(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
