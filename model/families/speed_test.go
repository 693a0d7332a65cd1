package families_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/bilevel"
	"github.com/nextwhen/nextwhen/model/families"
	"github.com/nextwhen/nextwhen/model/sim"
)

// BenchmarkPrediction times a history of 64 events to a full prediction, on one core.
func BenchmarkPrediction(b *testing.B) {
	for _, types := range []int{6, 22, 100, 256} {
		job := sim.Job(sim.Planted(types, 1), sim.Options{Users: max(10, types/4), Events: 200})
		for _, family := range []string{"attention", "sahp", "markov"} {
			b.Run(fmt.Sprintf("%s/types=%d", family, types), func(b *testing.B) {
				m := mustFit(b, job, families.Options{Family: family, Graph: bilevel.Options{Passes: 4}}).Model
				oracle, full := model.NewOracle(m, job.Lower.Types, model.DefaultQuery()), job.Lower.Samples[64:192]
				for i := range full {
					full[i].History.Summarise() // as a stored profile is
				}
				b.ReportAllocs()
				for i := 0; b.Loop(); i++ {
					oracle.Predict(&full[i%len(full)].History, 0)
				}
			})
		}
	}
}

// BenchmarkBilevel reports the time of training with the search for θ, over
// that of the same steps on a fixed mask.
func BenchmarkBilevel(b *testing.B) {
	job := sim.Job(sim.Planted(22, 1), sim.Options{Users: 600, Events: 80})
	timed := func(options bilevel.Options) float64 {
		start := time.Now()
		fitAttention(b, job, options)
		return time.Since(start).Seconds()
	}
	var searching, fixed float64
	for b.Loop() {
		searching, fixed = searching+timed(bilevel.Options{}), fixed+timed(bilevel.Options{FullGraph: true})
	}
	b.ReportMetric(searching/fixed, "×fixed")
}
