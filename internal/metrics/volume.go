package metrics

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/internal/forecast"
)

const (
	// The volume is worked out at most every volumeEvery. A scrape waits volumeWait for that, and else gives the one before.
	volumeEvery, volumeWait = time.Minute, time.Second
	// volumeLife is how long one is shown.
	volumeLife = 5 * time.Minute
)

var volumeQuestion = forecast.Question{Within: []float64{5 * 60, 3600, 24 * 3600}}

// volume collects the events of the periods that have just ended, beside what was expected of them.
type volume struct {
	actual, expected, p10, p90, past *prometheus.Desc

	mu     sync.Mutex
	source *forecast.Live
	asked  time.Time
	answer *forecast.Answer
	made   time.Time
}

func newVolume(r *registry) *volume {
	gauge := func(name, help string) *prometheus.Desc {
		return prometheus.NewDesc(r.name(name), help, []string{"within"}, nil)
	}
	return &volume{
		actual:   gauge("volume_actual_events", "Events in the period that has just ended, by their own times."),
		expected: gauge("volume_expected_events", "The events that were expected at the start of that period."),
		p10:      gauge("volume_p10_events", "The count that one such period in ten should fall under."),
		p90:      gauge("volume_p90_events", "The count that one such period in ten should rise over."),
		past:     prometheus.NewDesc(r.name("volume_past_seconds"), "The span of events that those forecasts rest on.", nil, nil),
	}
}

// ShowVolume makes scrapes give the actual and the expected volume of a deployment.
func (m *Metrics) ShowVolume(source *forecast.Live) {
	m.volume.mu.Lock()
	defer m.volume.mu.Unlock()
	m.volume.source = source
}

// Describe implements prometheus.Collector.
func (v *volume) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{v.actual, v.expected, v.p10, v.p90, v.past} {
		out <- desc
	}
}

// Collect implements prometheus.Collector. A period with too short a past for its interval is left out.
func (v *volume) Collect(out chan<- prometheus.Metric) {
	select {
	case <-v.refresh():
	case <-time.After(volumeWait):
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if time.Since(v.made) > volumeLife {
		return
	}
	g := gauges(out)
	g.set(v.past, v.answer.At.Time.Since(v.answer.From.Time))
	for _, h := range v.answer.Within {
		if h.Periods > forecast.EnoughPeriods {
			last, within := h.Recent[len(h.Recent)-1], display.Seconds(h.Seconds)
			g.set(v.actual, last.Actual, within)
			g.set(v.expected, float64(last.Count), within)
			g.set(v.p10, last.P10, within)
			g.set(v.p90, last.P90, within)
		}
	}
}

// refresh works out the volume anew, if that is due. The channel is closed when there is nothing to wait for.
func (v *volume) refresh() <-chan struct{} {
	v.mu.Lock()
	defer v.mu.Unlock()
	done, source := make(chan struct{}), v.source
	if source == nil || time.Since(v.asked) < volumeEvery {
		close(done)
		return done
	}
	v.asked = time.Now()
	go func() {
		defer close(done)
		ctx, cancel := context.WithTimeout(context.Background(), volumeEvery)
		defer cancel()
		// Without events or without Redis the volume is unknown, and other metrics say why.
		events, err := source.Events(ctx, "")
		if err != nil {
			return
		}
		if answer, err := events.Forecast(ctx, events.Now, volumeQuestion); err == nil {
			v.mu.Lock()
			defer v.mu.Unlock()
			v.answer, v.made = answer, time.Now()
		}
	}()
	return done
}
