package lowrank_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strconv"
	"testing"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/eval"
	"github.com/nextwhen/nextwhen/model/lowrank"
)

// catalogue returns a job in which users browse one of 40 sections in bursts. It
// has more groups than the search for a rank goes to, which makes it the costly case.
func catalogue(events, types int) model.Job {
	const sections, perUser = 40, 100
	rng, builder := rand.New(rand.NewPCG(1, 2)), event.NewLogBuilder(event.NewTypes())
	popularity := rand.NewZipf(rng, 1.01, 20, uint64(types/sections-1))
	for user := range events / perUser {
		at, section, page := 0.0, rng.IntN(sections), 0
		for i := range perUser {
			switch chance := rng.Float64(); {
			case chance < 0.1:
				at, section = at+1000*rng.ExpFloat64(), rng.IntN(sections)
				fallthrough
			case chance < 0.8 || i == 0:
				page = section + sections*int(popularity.Uint64())
			}
			at += 10 * rng.ExpFloat64()
			builder.Add(event.Event{User: strconv.Itoa(user), Type: strconv.Itoa(page), Time: event.Time(at * 1e9), Undated: true})
		}
	}
	data := model.NewData(builder.Log(), model.Observation{Limits: event.DefaultLimits(), Tick: 1e-9})
	cut := len(data.Samples) * 4 / 5
	return model.Job{Lower: data.With(data.Samples[:cut]), Upper: data.With(data.Samples[cut:]), Workers: runtime.GOMAXPROCS(0)}
}

func BenchmarkFit(b *testing.B) {
	for _, size := range [][2]int{{100_000, 1000}, {1_000_000, 1000}, {100_000, 10_000}, {1_000_000, 10_000}} {
		b.Run(fmt.Sprintf("events=%d/types=%d", size[0], size[1]), func(b *testing.B) {
			job := catalogue(size[0], size[1])
			var m *lowrank.Model
			for b.Loop() {
				m = fit(b, job, lowrank.Options{})
			}
			b.ReportMetric(float64(m.Rank()), "rank")
			b.ReportMetric(eval.Score(m, job.Upper.With(job.Upper.Samples[:10_000]), job.Workers).LogLikelihood, "nats/event")
		})
	}
}

// BenchmarkPredict times a whole prediction from a full history.
func BenchmarkPredict(b *testing.B) {
	for _, types := range []int{1000, 10_000} {
		b.Run(fmt.Sprintf("types=%d/rank=32", types), func(b *testing.B) {
			job := catalogue(30*types, types)
			m, err := lowrank.Unfitted(job.Lower, 32)
			if err != nil {
				b.Fatal(err)
			}
			oracle, samples := model.NewOracle(m, job.Upper.Types, model.DefaultQuery()), job.Upper.Samples
			for i := 0; b.Loop(); {
				for i = (i + 1) % len(samples); samples[i].History.Dropped == 0; {
					i = (i + 1) % len(samples)
				}
				oracle.Predict(&samples[i].History, 0)
			}
			b.ReportMetric(float64(m.Domain().Vocabulary.Rows()), "rows")
		})
	}
}
