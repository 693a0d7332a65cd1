package families_test

import (
	"testing"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/families"
	"github.com/nextwhen/nextwhen/model/sim"
)

// BenchmarkOutcomes times a customer's profile to the chance, count and amount of their purchases in 90 days.
func BenchmarkOutcomes(b *testing.B) {
	const day = 24 * time.Hour
	const span = 608 * day
	log, end := sim.Log(sim.Customers(), sim.Options{Users: 4200, Duration: span, Arrivals: span, Tick: time.Second, Seed: 1}), event.Time(span)
	job := sim.Split(model.NewData(log, model.Observation{Limits: event.DefaultLimits(), Tick: 1, Until: &end}), 1)
	query := model.Query{Watch: []model.Watch{{Type: "purchase", Seconds: (90 * day).Seconds()}}}
	oracle := mustFit(b, job, families.Options{Family: "markov", Watches: query.Watch}).NewOracle(log.Types, query)
	for i := 0; b.Loop(); i++ {
		h := &log.Sequences[i%len(log.Sequences)].History
		oracle.Outcomes(h, end.Since(h.Last().Time))
	}
}
