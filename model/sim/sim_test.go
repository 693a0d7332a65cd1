package sim_test

import (
	"math"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/model/markov"
	"github.com/nextwhen/nextwhen/model/eval"
	"github.com/nextwhen/nextwhen/model/sim"
)

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s = %.5g, want %.5g ± %.2g", what, got, want, tolerance)
	}
}

func TestIntensitiesFollowTheFormulas(t *testing.T) {
	h := &event.History{Entries: []event.Entry{{Time: 0, Type: 0}, {Time: 1e9, Type: 1}}}
	got := sim.Paper().Intensities(nil, h, 2e9)
	near(t, "λ_a", got[0], 0.1+0.2*math.Pow(2.5, -1.3)+0.03*math.Exp(-0.3), 1e-12)
	near(t, "λ_b", got[1], 0.2+0.05*math.Exp(-0.4)+0.16*math.Exp(-1.6)+math.Sin(1)/8, 1e-12)

	p := sim.NewHawkes([]string{"a", "b"}, []float64{1, 2})
	p.Connect(sim.Edge{Cause: "a", Effect: "b", Inhibits: true}, sim.Exponential(3, 2))
	p.Connect(sim.Edge{Cause: "b", Effect: "b"}, sim.Exponential(0.5, 1))
	near(t, "inhibited λ_b", p.Intensities(nil, h, 2e9)[1], (2+0.5/math.E)*math.Exp(-3/math.E), 1e-12)
}

// If events follow the stated intensities, then Σ 1/λ_u over the events of type u
// has the time observed as its mean.
func TestEventsFollowTheirIntensities(t *testing.T) {
	for name, p := range map[string]sim.Process{
		"paper": sim.Paper(), "planted": sim.Planted(6, 1), "shop": sim.Shop(), "stocked": sim.Stocked(sim.Shop()), "independent": sim.Independent(3),
	} {
		o := sim.Options{Users: 300, Duration: 100 * time.Second, Seed: 1}
		sums, squares := make([]float64, p.Types().Len()), make([]float64, p.Types().Len())
		var rates []float64
		for e := range sim.Events(p, o) {
			u, _ := p.Types().Lookup(e.Type)
			rates = e.Intensities(rates)
			sums[u] += 1 / rates[u]
			squares[u] += 1 / (rates[u] * rates[u])
		}
		for u, sum := range sums {
			near(t, name+" "+p.Types().Names()[u], sum, 300*100, 4*math.Sqrt(squares[u]))
		}
	}
}

func TestPaperSequencesHaveTheirPublishedLength(t *testing.T) {
	log := sim.Log(sim.Paper(), sim.Options{Users: 300, Duration: sim.PaperDuration})
	near(t, "events per user", float64(log.Events())/300, 132, 5)
}

func TestSeedFixesEventsInTimeOrder(t *testing.T) {
	o := sim.Options{Users: 20, Events: 30, Start: 1e18, Arrivals: time.Minute, Tick: time.Millisecond, Seed: 7}
	last, count := o.Start, 0
	for e := range sim.Events(sim.Planted(1000, 1), o) {
		if e.Time < last || e.Time%1e6 != 0 || e.Undated {
			t.Fatalf("event %+v follows time %d", e.Event, last)
		}
		last = e.Time
		count++
	}
	if count != 600 {
		t.Errorf("%d events, want 600", count)
	}
	first := sim.Log(sim.Shop(), o)
	if !reflect.DeepEqual(first, sim.Log(sim.Shop(), o)) {
		t.Error("one seed gave two logs")
	}
	if o.Seed++; reflect.DeepEqual(first, sim.Log(sim.Shop(), o)) {
		t.Error("two seeds gave one log")
	}
}

func TestLeaversStop(t *testing.T) {
	left := 0.0
	for _, s := range sim.Log(sim.Independent(2), sim.Options{Users: 1000, Events: 80, Leavers: 0.4}).Sequences {
		if len(s.Entries) < 80 {
			left++
		}
	}
	near(t, "share who left", left/1000, 0.4, 0.05)
}

func TestChangeTakesOverOnTime(t *testing.T) {
	names := []string{"early", "late"}
	o := sim.Options{Users: 100, Duration: 20 * time.Second, Change: sim.NewHawkes(names, []float64{0, 3}), ChangeAt: 10 * time.Second}
	counts := map[string]float64{}
	for e := range sim.Events(sim.NewHawkes(names, []float64{1, 0}), o) {
		if (e.Type == "late") != (e.Time >= 10e9) {
			t.Fatalf("%s at %v s", e.Type, e.Time.Seconds())
		}
		counts[e.Type]++
	}
	near(t, "early events", counts["early"], 1000, 120)
	near(t, "late events", counts["late"], 3000, 200)
}

func TestPlantedGraphs(t *testing.T) {
	edges, inhibiting := sim.Planted(400, 1).Graph(), 0.0
	for i, e := range edges {
		if e.Cause == e.Effect || slices.Index(edges, e) != i {
			t.Fatalf("edge %v is a loop or a repeat", e)
		}
		if e.Inhibits {
			inhibiting++
		}
	}
	near(t, "edges per type", float64(len(edges))/400, 2.5, 0.1)
	near(t, "inhibiting share", inhibiting/float64(len(edges)), 0.2, 0.05)
	if got := sim.Planted(1, 1).Graph(); len(got) != 0 {
		t.Errorf("one type has edges %v", got)
	}
}

func TestAModelsOwnEventsRescaleToUnitGaps(t *testing.T) {
	job := sim.Job(sim.Shop(), sim.Options{Users: 200, Events: 50})
	m, err := markov.Fit(t.Context(), job)
	if err != nil {
		t.Fatal(err)
	}
	data := sim.Data(sim.FromModel(m, event.DefaultLimits()), sim.Options{Users: 200, Events: 50, Seed: 1})
	predictor, hazard := m.NewPredictor(data.Types), 0.0
	for i := range data.Samples {
		hazard += predictor.Forecast(&data.Samples[i].History).Hazard(data.Samples[i].Gap)
	}
	near(t, "mean rescaled gap", hazard/float64(len(data.Samples)), 1, 0.04)
	near(t, "accuracy on its own events", eval.Score(m, data, 1).Accuracy, eval.Score(m, job.Lower, 1).Accuracy, 0.025)
}
