package eval_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/eval"
)

// echo expects events at a constant rate, and gives the last type a chance of 0.75 to come again.
type echo struct {
	rate float64
	last event.Type
}

func (echo) Family() string     { return "echo" }
func (echo) Graph() model.Graph { return nil }
func (echo) Domain() *model.Domain {
	return &model.Domain{Vocabulary: model.NewVocabulary([]string{"a", "b"}, 0), Horizon: 100}
}
func (m echo) NewPredictor(*event.Types) model.Predictor { return m }
func (m echo) Forecast(h *event.History) model.Forecast {
	return echo{rate: m.rate, last: h.Last().Type}
}
func (m echo) Intensity(row int, _ float64) float64 { return m.rate * float64(m.Next(0)[row]) }
func (m echo) Total(float64) float64                { return m.rate }
func (m echo) Hazard(gap float64) float64           { return m.rate * gap }
func (m echo) Gap(hazard float64) float64           { return hazard / m.rate }
func (m echo) Shares(float64) []float32             { return m.Next(0) }

func (m echo) Next(float64) []float32 {
	chances := []float32{0.25, 0.25, 0}
	chances[min(1, m.last)] = 0.75
	return chances
}

func TestDiagnoseScoresEachType(t *testing.T) {
	builder := event.NewLogBuilder(event.NewTypes("a", "b"))
	for i, name := range "aaaabbac" {
		builder.Add(event.Event{User: "u", Type: string(name), Time: event.Time(i)})
	}
	d := eval.Diagnose(echo{rate: 1}, model.NewData(builder.Log(), model.Observation{Limits: event.DefaultLimits()}), nil, eval.Pace{Workers: 2})
	want := []eval.TypeScores{
		{Type: "a", Events: 4, Predicted: 5, Precision: 3.0 / 5, Recall: 3.0 / 4, F1: 2.0 / 3},
		{Type: "b", Events: 2, Predicted: 2, Precision: 0.5, Recall: 0.5, F1: 0.5},
		{Type: "c", Events: 1},
	}
	if !slices.Equal(d.Types, want) || d.MicroF1 != 4.0/7 || d.Overall.Events != 7 || math.Abs(d.Overall.Accuracy-4.0/7) > 1e-12 || math.Abs(d.MacroF1-7.0/18) > 1e-12 {
		t.Errorf("got %+v", d)
	}
	if next := d.Calibration.Next; !slices.Equal(next.Bins, []eval.Bin{{Count: 7, Predicted: 0.75, Observed: 4.0 / 7}}) || math.Abs(next.Error-(0.75-4.0/7)) > 1e-12 {
		t.Errorf("got %+v", next)
	}
}

// brieflyWatched has events at a rate of 1, seen for so short a time that a third of the waits are censored.
func brieflyWatched() *model.Data {
	rng, builder := rand.New(rand.NewPCG(1, 2)), event.NewLogBuilder(event.NewTypes("a", "b"))
	const until = 4
	for user := range 10_000 {
		for at := until * rng.Float64(); at < until; at += rng.ExpFloat64() {
			builder.Add(event.Event{User: strconv.Itoa(user), Type: "a", Time: event.Time(at * 1e9)})
		}
	}
	return model.NewData(builder.Log(), model.Observation{Limits: event.DefaultLimits(), Until: new(event.Time(until * 1e9))})
}

func TestCalibrationOfWaitsUnderCensoring(t *testing.T) {
	data := brieflyWatched()
	for _, rate := range []float64{1, 2} {
		// The model rescales waits by its rate, so its level q truly covers 1 − (1−q)^(1/rate).
		c := eval.Diagnose(echo{rate: rate}, data, []float64{1, 50, 1000}, eval.Pace{Workers: 2}).Calibration
		near := func(what string, got, want, tolerance float64) {
			t.Helper()
			if math.Abs(got-want) > tolerance {
				t.Errorf("at rate %v, %s is %.4f, want %.4f", rate, what, got, want)
			}
		}
		if len(c.Within) != 1 || len(c.Rescaling.Coverage) != 3 || len(c.Rescaling.QQ) < 16 {
			t.Fatalf("want one horizon (nothing is known of the others), three levels and a QQ plot; got %+v", c)
		}
		near("the error within a second", c.Within[0].Error, math.Exp(-1)-math.Exp(-rate), 0.01)
		near("the distance", c.Rescaling.Distance, 0.25*(rate-1), 0.012)
		for _, p := range c.Rescaling.Coverage {
			near("the coverage", p.Observed, 1-math.Pow(1-p.Expected, 1/rate), 0.01)
		}
		for _, p := range c.Rescaling.QQ[:16] {
			near("a QQ point's slope", p.Observed/p.Expected, rate, 0.05*rate)
		}
	}
}
