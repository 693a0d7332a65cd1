package sim_test

import (
	"context"
	"errors"
	"math"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/model/attention"
	"github.com/nextwhen/nextwhen/internal/model/markov"
	"github.com/nextwhen/nextwhen/internal/model/poisson"
	"github.com/nextwhen/nextwhen/model/bilevel"
	"github.com/nextwhen/nextwhen/model/sim"
)

func TestRolloutsOfAPoissonModelMatchItsClosedForm(t *testing.T) {
	job := sim.Job(sim.NewHawkes([]string{"a", "b"}, []float64{1, 0.05}), sim.Options{Users: 50, Events: 40})
	m, err := poisson.Fit(t.Context(), job)
	if err != nil {
		t.Fatal(err)
	}
	history, types := &event.History{Entries: []event.Entry{{}}}, event.NewTypes("never seen")
	rollouts, rates := sim.NewRollouts(m, event.DefaultLimits(), history, types, 7), m.NewPredictor(types).Forecast(history)
	draw := func(plan sim.Plan) sim.Outlook {
		outlook, err := rollouts.Draw(t.Context(), plan)
		if err != nil {
			t.Fatal(err)
		}
		return outlook
	}
	// Errors are honest if the squared distances from the truth, in errors, average 1.
	// With room for one event only, every rollout gives the exact answer.
	for _, seconds := range []float64{1e-4, 0.5, 2} {
		const seeds = 100
		var chances, counts float64
		for seed := range uint64(seeds) {
			e, mean := draw(sim.Plan{Seconds: seconds, Rollouts: 400, Seed: seed}).Rows[1], rates.Intensity(1, 0)*seconds
			chance, count := (e.P+math.Expm1(-mean))/e.PError, (e.Count-mean)/e.CountError
			chances, counts = chances+chance*chance/seeds, counts+count*count/seeds
		}
		if seconds > 0.1 && min(chances, counts) < 0.6 || max(chances, counts) > 1.6 {
			t.Errorf("within %v s, chances are off by %.2f squared errors and counts by %.2f", seconds, chances, counts)
		}
	}
	plan := sim.Plan{Seconds: 5, Budget: 100_000, Seed: 3}
	if first := draw(plan); !reflect.DeepEqual(first, draw(plan)) || first.Extrapolated > 0 || first.Rollouts < 100 || first.Rollouts > 300 {
		t.Errorf("a budget gave %+v, and then %+v", first, draw(plan))
	}
	endless := draw(sim.Plan{Seconds: 1e6, Rollouts: 3})
	if near(t, "the count at a far horizon", endless.Rows[1].Count/1e6, rates.Intensity(1, 0), 1e-4); endless.Extrapolated != endless.Rollouts {
		t.Errorf("a far horizon gave %+v", endless)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := rollouts.Draw(ctx, plan); !errors.Is(err, context.Canceled) {
		t.Errorf("after cancelling: %v", err)
	}
}

func TestFewRolloutsTellOfTypesThatNoneOfThemHolds(t *testing.T) {
	job := sim.Job(sim.Independent(1000), sim.Options{Users: 50, Events: 200})
	m, err := poisson.Fit(t.Context(), job)
	if err != nil {
		t.Fatal(err)
	}
	history := &job.Lower.Samples[0].History
	outlook, err := sim.NewRollouts(m, event.DefaultLimits(), history, job.Lower.Types, 0).Draw(t.Context(), sim.Plan{Seconds: 20, Rollouts: 20})
	if err != nil {
		t.Fatal(err)
	}
	rates := m.NewPredictor(job.Lower.Types).Forecast(history)
	for row, e := range outlook.Rows {
		if want := -math.Expm1(-20 * rates.Intensity(row, 0)); math.Abs(e.P-want) > 0.25*want {
			t.Fatalf("row %d has the chance %v, want %v", row, e.P, want)
		}
	}
}

func TestExtrapolatedRolloutsAgreeWithWholeOnes(t *testing.T) {
	for name, leavers := range map[string]float64{"users who stay": 0, "users who leave": 0.9} {
		job := sim.Job(sim.Shop(), sim.Options{Users: 100, Duration: 10 * time.Minute, Leavers: leavers, Seed: 1})
		m, err := markov.Fit(t.Context(), job)
		if err != nil {
			t.Fatal(err)
		}
		rollouts := sim.NewRollouts(m, event.DefaultLimits(), &job.Lower.Samples[0].History, job.Lower.Types, 0)
		total := func(plan sim.Plan) (count float64, extrapolated int) {
			outlook, err := rollouts.Draw(t.Context(), plan)
			if err != nil {
				t.Fatal(err)
			}
			for _, e := range outlook.Rows {
				count += e.Count
			}
			return count, outlook.Extrapolated
		}
		const seconds, seeds = 2000, 20
		whole, none := total(sim.Plan{Seconds: seconds, Rollouts: 400})
		var brief float64
		for seed := range uint64(seeds) {
			count, some := total(sim.Plan{Seconds: seconds, Budget: 1, Seed: seed})
			if brief += count / seeds; some == 0 || none > 0 {
				t.Fatalf("%s: %d brief rollouts were extrapolated, and %d whole ones", name, some, none)
			}
		}
		t.Log(name, brief, whole)
		near(t, name, brief, whole, 0.15*whole)
	}
}

func TestRolloutsReadTheSummaryInAnyTableOfTypes(t *testing.T) {
	job := sim.Job(sim.Shop(), sim.Options{Users: 150, Events: 100})
	m, err := attention.Fit(t.Context(), job, bilevel.Options{Passes: 0.2})
	if err != nil {
		t.Fatal(err)
	}
	long, others := job.Lower.Samples[90].History, event.NewTypes(sim.Independent(50).Types().Names()...)
	moved := long
	moved.Entries = slices.Clone(long.Entries)
	moved.Summarise()
	moved.Retype(func(t event.Type) event.Type { return others.Intern(job.Lower.Types.Name(t)) })
	plan := sim.Plan{Seconds: 30, Rollouts: 5}
	want, _ := sim.NewRollouts(m, event.DefaultLimits(), &long, job.Lower.Types, 0).Draw(t.Context(), plan)
	got, err := sim.NewRollouts(m, event.DefaultLimits(), &moved, others, 0).Draw(t.Context(), plan)
	if err != nil || long.Dropped == 0 || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v: %v", got, want, err)
	}
}
