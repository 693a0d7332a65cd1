package families_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/model/sahp"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/bilevel"
	"github.com/nextwhen/nextwhen/model/eval"
	"github.com/nextwhen/nextwhen/model/families"
	"github.com/nextwhen/nextwhen/model/sim"
	"github.com/nextwhen/nextwhen/model/theta"
)

// These tests are of the default model and its graph.

// jobOf makes each user's events with next, and holds every fifth user out. Small times are undated.
func jobOf(users, events int, next func(user, i int, last event.Time, draw func() float64) (string, event.Time)) model.Job {
	r := rand.New(rand.NewPCG(1, 1))
	builder := event.NewLogBuilder(event.NewTypes())
	for user := range users {
		e := event.Event{User: strconv.Itoa(user)}
		for i := range events {
			e.Type, e.Time = next(user, i, e.Time, r.Float64)
			e.Undated = e.Time < 1e17
			builder.Add(e)
		}
	}
	log := builder.Log()
	data := model.NewData(log, model.Observation{Limits: event.DefaultLimits(), Tick: model.DetectTick(log)})
	slice := func(heldOut bool) *model.Data {
		return data.With(slices.DeleteFunc(slices.Clone(data.Samples), func(s model.Sample) bool { return (s.User%5 == 4) != heldOut }))
	}
	return model.Job{Lower: slice(false), Upper: slice(true), Workers: 1}
}

// openEdges returns the served edges between different types, by "cause->effect".
func openEdges(m model.Model) map[string]model.Edge {
	open, vocabulary := map[string]model.Edge{}, m.Domain().Vocabulary
	for effect := range vocabulary.Rows() {
		for _, e := range m.Graph().Causes(effect) {
			if e.Active && e.Cause != effect {
				open[vocabulary.Name(e.Cause)+"->"+vocabulary.Name(effect)] = e
			}
		}
	}
	return open
}

func TestAPlantedGraphIsFoundWithItsSigns(t *testing.T) {
	t.Parallel()
	process := sim.Planted(5, 3)
	open := openEdges(mustFit(t, sim.Job(process, sim.Options{Users: 700, Events: 30}), families.Options{}).Model)
	for _, truth := range process.Graph() {
		name := truth.Cause + "->" + truth.Effect
		if e, ok := open[name]; truth.Cause != truth.Effect && (!ok || (e.Lift < 1) != truth.Inhibits || e.Gain <= 0) {
			t.Errorf("the true edge %+v came out as %+v", truth, e)
		}
		delete(open, name)
	}
	if len(open) > 1 {
		t.Errorf("false edges: %+v", open)
	}
}

func TestASmallLogOfADozenTypesShowsMostOfItsGraph(t *testing.T) {
	t.Parallel()
	process := sim.Planted(12, 2)
	open := openEdges(mustFit(t, sim.Job(process, sim.Options{Users: 180, Events: 60}), families.Options{}).Model)
	planted, found := 0, 0
	for _, truth := range process.Graph() {
		if truth.Cause == truth.Effect {
			continue
		}
		planted++
		if _, ok := open[truth.Cause+"->"+truth.Effect]; ok {
			found++
		}
	}
	if f1 := 2 * float64(found) / float64(planted+len(open)); f1 < 0.7 {
		t.Errorf("%d open edges hold %d of the %d true ones", len(open), found, planted)
	}
}

func TestWeakEdgesAmongFewTypesStayOpen(t *testing.T) {
	t.Parallel()
	open := openEdges(mustFit(t, sim.Job(sim.Paper(), sim.Options{Users: 250, Events: 100}), families.Options{}).Model)
	if len(open) == 0 {
		t.Error("the two types excite each other, and no edge says so")
	}
}

func TestExchangingMaskedCausesChangesNothing(t *testing.T) {
	t.Parallel()
	job := smallJob()
	graph := bilevel.Options{
		On:  []bilevel.Edge{{Cause: bilevel.Any, Effect: "t0"}},
		Off: []bilevel.Edge{{Cause: "t1", Effect: "t0"}, {Cause: "t2", Effect: "t0"}},
	}
	m := mustFit(t, job, families.Options{Graph: graph}).Model
	open := openEdges(m)
	if open["t1->t0"].Active || open["t2->t0"].Active || open["t3->t0"].Theta != 1 {
		t.Fatalf("the forced edges were not kept: %+v", open)
	}
	types, predictor, effect := job.Upper.Types, m.NewPredictor(job.Upper.Types), m.Domain().Vocabulary.Row("t0")
	exchange := func(h event.History, from, to string) float64 {
		h.Entries = slices.Clone(h.Entries)
		for i, e := range h.Entries {
			if e.Type == types.Intern(from) {
				h.Entries[i].Type = types.Intern(to)
			}
		}
		return predictor.Forecast(&h).Intensity(effect, 1)
	}
	changed := 0
	for _, s := range job.Upper.Samples {
		want := exchange(s.History, "t1", "t1")
		if got := exchange(s.History, "t1", "t2"); got != want {
			t.Fatalf("the intensity went from %g to %g", want, got)
		}
		if exchange(s.History, "t1", "t3") != want {
			changed++
		}
	}
	if changed == 0 {
		t.Error("exchanging for an open cause changed nothing either")
	}
}

func TestScalingTimesScalesWaits(t *testing.T) {
	t.Parallel()
	scaled := func(factor event.Time) []model.Prediction {
		job := jobOf(40, 20, func(_, i int, last event.Time, draw func() float64) (string, event.Time) {
			return strconv.Itoa(i % 3), last + factor*1e6*event.Time(-300*float64(1+i%3)*math.Log(draw()))
		})
		return predictions(mustFit(t, job, families.Options{}).Model, job.Upper)
	}
	seconds, hours := scaled(1), scaled(3600)
	for i, p := range seconds {
		// Rounding may move a quantile across a tick of 1 ms.
		near(t, "the median in hours", hours[i].Wait.P50/3600, p.Wait.P50, 1.001e-3)
		near(t, "the intensity per hour", hours[i].Intensity*3600, p.Intensity, 1e-3*p.Intensity)
	}
}

func TestAHeartbeatPredictsItsPeriod(t *testing.T) {
	t.Parallel()
	job := jobOf(20, 30, func(user, i int, _ event.Time, _ func() float64) (string, event.Time) {
		return "beat", event.Time(1.8e9+7*user+60*i) * 1e9
	})
	for _, tick := range []float64{job.Lower.Tick, 1} {
		for _, data := range []*model.Data{job.Lower, job.Upper} {
			for i, s := range data.Samples {
				data.Samples[i].Gap = s.Recorded + (s.Gap-s.Recorded)*tick/data.Tick
			}
			data.Tick = tick
		}
		for _, p := range predictions(mustFit(t, job, families.Options{}).Model, job.Upper) {
			if p.Wait != (model.Wait{P10: 60, P50: 60, P90: 60}) || p.Within[0].P < 0.99 {
				t.Fatalf("with a tick of %g s: %+v", tick, p)
			}
		}
	}
}

func TestTiesInRandomOrderMakeNoEdge(t *testing.T) {
	t.Parallel()
	for seed, types := range []int{5, 2, 8} {
		job := sim.Job(sim.Independent(types), sim.Options{Users: 250, Events: 40, Tick: 3 * time.Second, Seed: uint64(seed)})
		if open := openEdges(mustFit(t, job, families.Options{}).Model); len(open) > 0 {
			t.Errorf("edges among %d independent types: %+v", types, open)
		}
	}
}

func TestWithinIsCalibratedWhenUsersLeave(t *testing.T) {
	t.Parallel()
	options := sim.Options{Users: 400, Duration: 150 * time.Second, Arrivals: time.Minute, Leavers: 0.4}
	m := mustFit(t, sim.Job(sim.Shop(), options), families.Options{}).Model
	options.Seed = 1
	test := sim.Data(sim.Shop(), options)
	oracle := model.NewOracle(m, test.Types, model.Query{Within: []float64{2, 20, 60}})
	// Users are likelier to be leavers early in their lives, so those are judged apart.
	type tally struct{ samples, predicted, observed float64 }
	var tallies [2][3]tally
	for _, s := range test.Samples {
		for i, within := range oracle.Predict(&s.History, 0).Within {
			if s.History.Last().Time.Seconds()+within.Seconds < options.Duration.Seconds() {
				sum := &tallies[min(1, s.History.Count()/10)][i]
				sum.samples, sum.predicted = sum.samples+1, sum.predicted+within.P
				if !s.Censored && s.Recorded <= within.Seconds {
					sum.observed++
				}
			}
		}
	}
	for _, sum := range slices.Concat(tallies[0][:], tallies[1][:]) {
		near(t, "the chance of an event", sum.predicted/sum.samples, sum.observed/sum.samples, 0.03)
	}
	if young := tallies[0][2]; young.observed/young.samples > 0.97 {
		t.Errorf("too few users left to tell: %+v", young)
	}
}

func TestTheDailyClockKeepsEventsOutOfTheNight(t *testing.T) {
	t.Parallel()
	job := officeJob()
	predictor := mustFit(t, job, families.Options{}).Model.NewPredictor(job.Upper.Types)
	h := job.Upper.Samples[0].History
	f, midnight := predictor.Forecast(&h), 86400-math.Mod(h.Last().Time.Seconds(), 86400)
	if night, noon := f.Total(midnight+3*3600), f.Total(midnight+12*3600); night > noon/10 {
		t.Errorf("the intensity is %g at night and %g at noon", night, noon)
	}
}

func TestEitherGeneratorTrainsEitherNetworkAndResumes(t *testing.T) {
	for _, family := range []string{"attention", "sahp"} {
		for _, generator := range []theta.Kind{theta.Logit, theta.Embedding} {
			t.Run(family+" "+string(generator), func(t *testing.T) {
				t.Parallel()
				options := families.Options{Family: family, SAHP: sahp.Shape{Layers: 2}, Graph: bilevel.Options{Generator: generator, Rho: 0.8, Unroll: 2}}
				job := sim.Job(sim.Shop(), sim.Options{Users: 100, Events: 12})
				first := mustFit(t, job, options)
				score := func(m model.Model) float64 { return eval.Score(m, job.Upper, 1).LogLikelihood }
				if got, baseline := score(first.Model), score(first.Poisson); got < baseline+0.3 {
					t.Errorf("scored %g, and Poisson %g", got, baseline)
				}
				if e := openEdges(first.Model)["search->view"]; !e.Active || generator == theta.Embedding && e.Theta > 0.8+1e-6 {
					t.Errorf("the strongest edge came out as %+v", e)
				}

				// A new type takes the first row, so every other must be carried by name.
				little := sim.Job(sim.Shop(), sim.Options{Users: 10, Events: 12, Seed: 1})
				little.Lower.Samples[0].Next = little.Lower.Types.Intern("a new type")
				cold := mustFit(t, little, options).Model
				little.Warm = first.Model
				if warm := mustFit(t, little, options).Model; score(warm) < score(cold)+0.05 {
					t.Errorf("on little data, a warm start scored %g and a cold one %g", score(warm), score(cold))
				}
			})
		}
	}
}

func TestARunThatDivergesSaysSo(t *testing.T) {
	job := smallJob()
	for i := range job.Lower.Samples {
		job.Lower.Samples[i].Weight = 3e38
	}
	if _, err := families.Fit(t.Context(), job, families.Options{}); !errors.Is(err, model.ErrDiverged) {
		t.Errorf("got %v", err)
	}
}
