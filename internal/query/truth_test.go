package query_test

import (
	"context"
	"math"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/query"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/bilevel"
	"github.com/nextwhen/nextwhen/model/families"
	"github.com/nextwhen/nextwhen/model/sim"
)

// In this process, causes and noise come at steady rates, and each cause brings effects that bring nothing.
const (
	causeRate, effectRate, noiseRate = 0.02, 0.005, 0.05
	offspring, decay                 = 0.9, 8.0
)

func process() sim.Process {
	p := sim.NewHawkes([]string{"cause", "effect", "noise"}, []float64{causeRate, effectRate, noiseRate})
	p.Connect(sim.Edge{Cause: "cause", Effect: "effect"}, sim.Exponential(offspring/decay, decay))
	return p
}

// truth returns the chance of an effect, and their expected number, in some seconds after the subject's moment.
func truth(s *query.Subject, seconds float64) (chance, count float64) {
	brought := func(age float64) float64 { return offspring * -math.Expm1(-age/decay) }
	count = effectRate * seconds
	for _, e := range s.History.Entries {
		if age := s.At.Since(e.Time); s.Types.Name(e.Type) == "cause" {
			count += brought(age+seconds) - brought(age)
		}
	}
	hazard, step := count, seconds/200
	for left := step / 2; left < seconds; left += step { // causes yet to come
		hazard, count = hazard+causeRate*step*-math.Expm1(-brought(left)), count+causeRate*step*brought(left)
	}
	return -math.Expm1(-hazard), count
}

var trained = sync.OnceValues(func() (*families.Snapshot, error) {
	job := sim.Job(process(), sim.Options{Users: 1500, Duration: 300 * time.Second, Seed: 1})
	job.Workers = 2
	return families.Fit(context.Background(), job, families.Options{Graph: bilevel.Options{Passes: 8}})
})

// subjects returns new users, at their last event or, if quiet, at a moment that takes no account of their events.
func subjects(t testing.TB, count int, quiet bool) (all []*query.Subject) {
	t.Helper()
	if testing.Short() {
		t.Skip("it fits a model")
	}
	snapshot, err := trained()
	if err != nil {
		t.Fatal(err)
	}
	const end = 150 * time.Second
	log := sim.Log(process(), sim.Options{Users: count, Duration: end, Seed: 2})
	for _, sequence := range log.Sequences {
		s := &query.Subject{ID: sequence.User, History: event.History{Entries: sequence.Entries}, Types: log.Types, Undated: true, At: event.Time(end), Snapshot: snapshot, Version: 1}
		if !quiet {
			s.At = s.History.Last().Time
		}
		all = append(all, s)
	}
	return all
}

// errorSums gathers estimates beside the truth.
type errorSums struct{ count, bias, squares, truths, truthSquares float64 }

func (e *errorSums) add(got, want float64) {
	*e = errorSums{e.count + 1, e.bias + got - want, e.squares + (got-want)*(got-want), e.truths + want, e.truthSquares + want*want}
}

// check also demands that the estimates tell users apart: their error must be well under the truth's own spread.
func (e *errorSums) check(t *testing.T, name string, maxBias, maxError float64) {
	t.Helper()
	bias, rmse, spread := e.bias/e.count, math.Sqrt(e.squares/e.count), math.Sqrt(e.truthSquares/e.count-e.truths*e.truths/(e.count*e.count))
	if t.Logf("%s: bias %.4f, error %.4f, spread of the truth %.4f", name, bias, rmse, spread); math.Abs(bias) > maxBias || rmse > maxError || rmse > spread/2 {
		t.Errorf("%s is too far from the truth", name)
	}
}

func TestWatchedChancesMatchTheTruth(t *testing.T) {
	for _, quiet := range []bool{false, true} {
		for _, seconds := range []float64{5, 20} {
			var sums errorSums
			for _, s := range subjects(t, 500, quiet) {
				want, _ := truth(s, seconds)
				viewer := query.Viewer{Query: model.Query{Watch: []model.Watch{{Type: "effect", Seconds: seconds}}}}
				sums.add(viewer.Show(s, false).Prediction.Watched[0].P, want)
			}
			sums.check(t, "the watch", 0.015, 0.04)
		}
	}
}

func TestForecastsMatchTheTruth(t *testing.T) {
	for _, quiet := range []bool{false, true} {
		var chances, counts errorSums
		for _, s := range subjects(t, 60, quiet) {
			f, err := s.Forecast(t.Context(), query.ForecastQuestion{Types: []string{"effect"}, Within: []float64{20}, Rollouts: 1000, Seed: uint64(s.History.Last().Time)})
			if err != nil {
				t.Fatal(err)
			}
			chance, count := truth(s, 20)
			chances.add(float64(f.Within[0].Types[0].P), chance)
			counts.add(float64(f.Within[0].Types[0].Count), count)
		}
		chances.check(t, "the chance", 0.015, 0.04)
		counts.check(t, "the count", 0.03, 0.09)
	}
}

func TestExplanationsNameThePlantedCause(t *testing.T) {
	asked, named := 0, 0
	for _, s := range subjects(t, 300, true) {
		x, err := s.Explain(t.Context(), "effect")
		if err != nil {
			t.Fatal(err)
		}
		for _, e := range x.Events {
			if e.Hidden == (e.Type == "cause") && e.Type != "effect" {
				t.Fatalf("%s is hidden: %v", e.Type, e.Hidden)
			}
		}
		if slices.ContainsFunc(x.Events, func(e query.Influence) bool { return e.Type == "cause" && e.Age < decay }) {
			if asked++; x.Events[0].Type == "cause" && x.Events[0].Change > 0 && x.Events[0].Lift > 1 {
				named++
			}
		}
	}
	if t.Logf("%d of %d", named, asked); asked < 30 || named < asked*95/100 {
		t.Errorf("a recent cause came first in %d of %d explanations", named, asked)
	}
}

func TestSurpriseAndOverdueAreCalibrated(t *testing.T) {
	oracle := subjects(t, 1, false)[0].Snapshot.NewOracle(process().Types(), model.Query{Overdue: 0.95})
	var events, overdue, late, surprising, nats, trueNats float64
	for _, sequence := range sim.Log(process(), sim.Options{Users: 300, Events: 20, Seed: 3}).Sequences {
		for i := 1; i < len(sequence.Entries); i++ {
			before, e := event.History{Entries: sequence.Entries[:i]}, sequence.Entries[i]
			if events++; e.Time.Since(before.Last().Time) > oracle.Predict(&before, 0).Overdue {
				overdue++
			}
			s, rates := oracle.Surprise(&event.History{Entries: sequence.Entries[:i+1]}), process().Intensities(nil, &before, e.Time)
			if nats, trueNats = nats+s.Type, trueNats-math.Log(rates[e.Type]/(rates[0]+rates[1]+rates[2])); s.Quantile > 0.9 {
				late++
			}
			if s.Timing > -math.Log(0.1) {
				surprising++
			}
		}
	}
	for name, c := range map[string]struct{ got, want float64 }{
		"overdue": {overdue / events, 0.05}, "late": {late / events, 0.1}, "surprising in time": {surprising / events, 0.1},
	} {
		if t.Logf("%s: %.4f", name, c.got); math.Abs(c.got-c.want) > 3*math.Sqrt(c.want*(1-c.want)/events) {
			t.Errorf("%.3f of events are %s, want %v", c.got, name, c.want)
		}
	}
	if math.Abs(nats-trueNats) > 0.02*events {
		t.Errorf("types surprise by %.3f nats, want %.3f", nats/events, trueNats/events)
	}
}
