package trigger_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/nextwhen/nextwhen/internal/model/attention"
	"github.com/nextwhen/nextwhen/model/families"
	"github.com/nextwhen/nextwhen/model/lowrank"
	"github.com/nextwhen/nextwhen/model/trigger"
)

// BenchmarkQuality reports the worst figures over the tests' worlds, on five seeds that the tests do not use.
func BenchmarkQuality(b *testing.B) {
	worst := map[string]float64{}
	for b.Loop() {
		for seed := uint64(101); seed <= 105; seed++ {
			for _, w := range independent {
				worst["%false"] = max(worst["%false"], 100*falseShare(b, w, seed))
			}
			for _, w := range branching {
				ofAll, ofChildren := pointsBehind(b, w, seed)
				unit := "behind"
				if w.habits > 0 {
					unit = "behind-with-habits"
				}
				worst[unit] = max(worst[unit], ofAll, ofChildren)
			}
		}
	}
	for unit, figure := range worst {
		b.ReportMetric(figure, unit)
	}
}

// BenchmarkFit reports the time that triggers add to a family's on the same job.
func BenchmarkFit(b *testing.B) {
	for _, size := range []struct {
		family        string
		events, types int
	}{{attention.Family, 50_000, 22}, {lowrank.Family, 100_000, 100}, {lowrank.Family, 100_000, 1000}, {lowrank.Family, 1_000_000, 10_000}} {
		b.Run(fmt.Sprintf("%s/types=%d", size.family, size.types), func(b *testing.B) {
			w := world{types: size.types, users: size.events / 100, days: 30, arrivals: 20, session: 3, habits: 0.5, links: randomLinks(size.types, 0.2)}
			job, started := w.job(1), time.Now()
			s, err := families.Fit(b.Context(), job, families.Options{Family: size.family})
			whole := time.Since(started).Seconds()
			for err == nil && b.Loop() {
				_, err = trigger.Fit(b.Context(), job, s.Model.Domain(), trigger.Options{Quick: size.family == lowrank.Family})
			}
			if err != nil {
				b.Fatal(err)
			}
			part := b.Elapsed().Seconds() / float64(b.N)
			b.ReportMetric(100*part/(whole-part), "%added")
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
