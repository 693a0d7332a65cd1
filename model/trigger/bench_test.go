package trigger_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/nextwhen/nextwhen/model/lowrank"
	"github.com/nextwhen/nextwhen/model/trigger"
)

// BenchmarkQuickFit reports the time of triggers as a share of lowrank's on the same job, which is the quickest family that has them.
func BenchmarkQuickFit(b *testing.B) {
	for _, size := range [][2]int{{100_000, 12}, {100_000, 100}, {100_000, 1000}, {1_000_000, 1000}, {1_000_000, 10_000}} {
		b.Run(fmt.Sprintf("events=%d/types=%d", size[0], size[1]), func(b *testing.B) {
			w := world{types: size[1], users: size[0] / 100, days: 30, arrivals: 20, session: 3, habits: 0.5, links: randomLinks(size[1], 0.2)}
			job, started := w.job(1), time.Now()
			m, err := lowrank.Fit(b.Context(), job, lowrank.Options{})
			family := time.Since(started)
			for err == nil && b.Loop() {
				_, err = trigger.Fit(b.Context(), job, m.Domain(), trigger.Options{Quick: true})
			}
			if err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(b.Elapsed().Seconds()/float64(b.N)/family.Seconds(), "of-lowrank")
		})
	}
}

// BenchmarkCause times a record's cause, on histories of up to 64 events of which most have a parent.
func BenchmarkCause(b *testing.B) {
	w := world{types: 12, users: 100, days: 1, arrivals: 100, links: randomLinks(12, 0.35)}
	job := w.job(1)
	tracer, samples := fit(b, job).NewTracer(w.table()), job.Lower.Samples
	for i := 0; b.Loop(); i++ {
		tracer.Cause(&samples[i%len(samples)].History)
	}
}
