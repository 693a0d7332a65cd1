package model_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/model/markov"
	"github.com/nextwhen/nextwhen/internal/model/poisson"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/eval"
)

// logOf returns one user's log: the types in turn, with a gap after each.
func logOf(events int, gap func(i int) float64, types ...string) *event.Log {
	builder, at := event.NewLogBuilder(event.NewTypes()), 0.0
	for i := range events {
		builder.Add(event.Event{User: "u", Type: types[i%len(types)], Time: event.Time(math.Round(at * 1e9)), Undated: true})
		at += gap(i)
	}
	return builder.Log()
}

func jobOf(log *event.Log, tick float64) model.Job {
	data := model.NewData(log, model.Observation{Limits: event.DefaultLimits(), Tick: tick})
	return model.Job{Lower: data, Upper: data}
}

func TestDetectTick(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	multiples := func(tick float64) func(int) float64 {
		return func(int) float64 { return tick * math.Floor(300*r.ExpFloat64()) }
	}
	for _, c := range []struct {
		name string
		gap  func(int) float64
		want float64
	}{
		{"seconds", multiples(1), 1},
		{"milliseconds", multiples(1e-3), 1e-3},
		{"quarter hours", multiples(900), 900},
		{"seconds in a file of hours", multiples(1.0 / 3600), 1.0 / 3600},
		{"exact times", func(int) float64 { return r.ExpFloat64() }, 1e-9},
		{"minutes with a few seconds", func(i int) float64 { return multiples(60)(i) + float64(i%10/9) }, 1},
		{"seconds with a few exact times", func(i int) float64 { return multiples(1)(i) + float64(i%10/9)*r.Float64() }, 1},
		{"nothing but ties", func(int) float64 { return 0 }, 1},
	} {
		if got := model.DetectTick(logOf(2000, c.gap, "a")); math.Abs(got-c.want) > 1e-6*c.want {
			t.Errorf("%s: got %g, want %g", c.name, got, c.want)
		}
	}
}

func TestObservationEndsInASilence(t *testing.T) {
	until := event.Time(25e9)
	data := model.NewData(logOf(4, func(int) float64 { return 10 }, "a", "b"), model.Observation{Limits: event.DefaultLimits(), Tick: 1, Until: &until})
	if len(data.Samples) != 3 || data.Events() != 2 {
		t.Fatalf("got %+v", data.Samples)
	}
	if s := data.Samples[0]; s.Recorded != 10 || s.Gap <= 10 || s.Gap >= 11 || data.Types.Name(s.Next) != "b" {
		t.Errorf("the first sample is %+v", s)
	}
	if s := data.Samples[2]; !s.Censored || s.Gap != 5 || len(s.History.Entries) != 3 {
		t.Errorf("the silence is %+v", s)
	}
}

func TestTheCommonestTypesGetRows(t *testing.T) {
	data := jobOf(logOf(60, func(int) float64 { return 1 }, "z", "a", "z", "rare", "a", model.OtherName), 0).Lower
	v := model.FitVocabulary(data, 2)
	if v.Row("a") != 0 || v.Row("z") != 1 || v.Row("rare") != 2 || v.Name(2) != model.OtherName || v.Pooled() != 2 || v.Shown() != 3 {
		t.Errorf("got %+v", v)
	}
	if got := model.NewVocabulary([]string{"new", "z"}, 0).Within(v); !slices.Equal(got, []int{-1, 1, 2}) {
		t.Errorf("Within gives %v", got)
	}
}

func TestPoissonPredictsAnExponential(t *testing.T) {
	job := jobOf(logOf(3001, func(int) float64 { return 10 }, "a", "b", "a"), 0)
	job.Lower.Samples[0].Recorded = 20 // the horizon
	m, err := poisson.Fit(t.Context(), job)
	if err != nil {
		t.Fatal(err)
	}
	p := model.NewOracle(m, job.Lower.Types, model.Query{Top: 5, Within: []float64{5}}).Predict(&job.Lower.Samples[0].History, 0)
	if len(p.Next) != 2 || p.Next[0].Type != "a" || !math.IsInf(p.Wait.P90, 1) {
		t.Fatalf("got %+v", p)
	}
	scores := eval.Score(m, job.Lower, 2)
	for name, pair := range map[string][2]float64{
		"intensity": {p.Intensity, 0.1}, "chance": {p.Next[0].P, 2.0 / 3}, "type's intensity": {p.Next[1].Intensity, 0.1 / 3},
		"p10": {p.Wait.P10, -10 * math.Log(0.9)}, "p50": {p.Wait.P50, 10 * math.Ln2}, "within": {p.Within[0].P, 1 - math.Exp(-0.5)},
		"log-likelihood": {scores.LogLikelihood, math.Log(0.1) - 1 + 2.0/3*math.Log(2.0/3) + 1.0/3*math.Log(1.0/3)},
		"accuracy":       {scores.Accuracy, 2.0 / 3}, "error of the median": {scores.WaitMAE, 10 - 10*math.Ln2 + 10.0/3000},
	} {
		if math.Abs(pair[0]-pair[1]) > 1e-3 {
			t.Errorf("%s is %g, want %g", name, pair[0], pair[1])
		}
	}
}

func TestWaitsPassTheModelsHorizonOnlyAsFarAsChancesAreGiven(t *testing.T) {
	job := jobOf(logOf(3001, func(int) float64 { return 10 }, "a"), 0)
	m, err := poisson.Fit(t.Context(), job)
	if err != nil {
		t.Fatal(err)
	}
	never := math.Inf(1)
	for _, c := range []struct {
		query model.Query
		want  model.Wait
	}{
		{model.Query{}, model.Wait{P10: never, P50: never, P90: never}},
		{model.Query{Within: []float64{10, 1}}, model.Wait{P10: 1, P50: 7, P90: never}},
		{model.Query{Within: []float64{1}, Watch: []model.Watch{{Type: "a", Seconds: 30}}}, model.Wait{P10: 1, P50: 7, P90: 23}},
	} {
		c.query.Overdue = 0.9
		p := model.NewOracle(m, job.Lower.Types, c.query).Predict(&job.Lower.Samples[0].History, 100)
		if got := (model.Wait{P10: math.Round(p.Wait.P10), P50: math.Round(p.Wait.P50), P90: math.Round(p.Wait.P90)}); got != c.want || p.Overdue != never {
			t.Errorf("%+v gave %+v, and the deadline %g", c.query, p.Wait, p.Overdue)
		}
	}
}

func TestARegularFeedIsOverdueAtAnyQuantile(t *testing.T) {
	job := jobOf(logOf(3001, func(i int) float64 { return float64(99 + i%3) }, "a"), 0)
	m, err := markov.Fit(t.Context(), job)
	if err != nil {
		t.Fatal(err)
	}
	for _, quantile := range []float64{0.99, 0.9999, 0.999999} {
		due := model.NewOracle(m, job.Lower.Types, model.Query{Overdue: quantile}).Predict(&job.Lower.Samples[0].History, 0).Overdue
		if due < 100 || due > 205 {
			t.Errorf("at %v, gaps of 99 to 101 s are overdue after %g s", quantile, due)
		}
	}
}

func TestMarkovKnowsWhatFollowsEachType(t *testing.T) {
	log := logOf(400, func(i int) float64 { return []float64{3, 500}[i%2] }, "ask", "answer")
	job := jobOf(log, 1)
	fitted, err := markov.Fit(t.Context(), job)
	if err != nil {
		t.Fatal(err)
	}
	running := markov.NewRunning(log.Types, model.DefaultQuery())
	if p := running.Predict(&job.Lower.Samples[0].History, 0); len(p.Next) != 0 || !math.IsInf(p.Wait.P50, 1) {
		t.Errorf("with nothing seen, the running baseline predicts %+v", p)
	}
	for i := range job.Lower.Samples {
		running.Observe(&job.Lower.Samples[i].History)
	}
	for name, predict := range map[string]func(*event.History, float64) *model.Prediction{
		"fitted": model.NewOracle(fitted, log.Types, model.DefaultQuery()).Predict, "running": running.Predict,
	} {
		if p := predict(&job.Lower.Samples[10].History, 0); p.Next[0].Type != "answer" || p.Next[0].P < 0.99 || p.Wait.P50 != 3 {
			t.Errorf("%s, after a question: %+v", name, p)
		}
		if p := predict(&job.Lower.Samples[11].History, 100); p.Next[0].Type != "ask" || p.Wait.P50 != 400 {
			t.Errorf("%s, 100 s after an answer: %+v", name, p)
		}
	}
}
