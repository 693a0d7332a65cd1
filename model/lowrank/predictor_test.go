package lowrank

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/integrate/quad"
	"pgregory.net/rapid"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model/eval"
)

func (p problem) served(t *rapid.T) *Model {
	m, err := (&candidate{shape: p.tape.shape, w: p.w, explained: make([]float64, p.w.rank)}).model()
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestServingScoresAsFittingDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := drawProblem(t)
		served := 0.0
		for i, logLikelihood := range eval.LogLikelihoods(p.served(t), p.data, 1) {
			served += float64(p.data.Samples[i].Weight) * logLikelihood
		}
		want, _, _ := p.directly()
		Near(t, "L", served, want, 1e-6*math.Abs(want))
	})
}

// integral sums f from 0 to an end, in pieces that shrink towards 0.
func integral(f func(float64) float64, end float64) float64 {
	sum := 0.0
	for range 14 {
		sum, end = sum+quad.Fixed(f, end/3, end, 12, nil, 0), end/3
	}
	return sum + quad.Fixed(f, 0, end, 12, nil, 0)
}

func TestClosedFormsMatchQuadrature(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := drawProblem(t)
		sample := rapid.SampledFrom(p.data.Samples).Draw(t, "sample")
		m := p.served(t)
		m.p.Bounded = rapid.Bool().Draw(t, "bounded")
		f, rows := m.NewPredictor(p.data.Types).Forecast(&sample.History), p.tape.types()
		gap := rapid.Float64Range(0, 30).Draw(t, "gap")
		total := 0.0
		for row := range rows {
			total += f.Intensity(row, gap)
		}
		Near(t, "Total", f.Total(gap), total, 1e-6*total)
		Near(t, "Gap(Hazard)", f.Gap(f.Hazard(gap)), gap, 1e-9)

		// The integrals run on the model's scale, where intensities are smooth.
		start := sample.History.Last().Time
		silence, _ := p.tape.Warp(start, gap)
		onScale := func(rate func(gap float64) float64, from float64) func(float64) float64 {
			return func(age float64) float64 {
				at := p.tape.Unwarp(start, from+age)
				_, speed := p.tape.Warp(start, at)
				return rate(at) / speed
			}
		}
		Near(t, "Hazard", f.Hazard(gap), integral(onScale(f.Total, 0), silence), 1e-9)
		until := min(1e300, f.Gap(f.Hazard(gap)+20))
		if m.p.Bounded {
			until = min(until, m.Domain().Horizon)
		}
		end, _ := p.tape.Warp(start, until)
		row := rapid.IntRange(0, rows-1).Draw(t, "row")
		density := func(at float64) float64 { return f.Intensity(row, at) * math.Exp(f.Hazard(gap)-f.Hazard(at)) }
		want := f.Intensity(row, gap) / f.Total(gap)
		if until > gap {
			want = integral(onScale(density, silence), end-silence) / -math.Expm1(f.Hazard(gap)-f.Hazard(until))
		}
		Near(t, "Next", float64(f.Next(gap)[row]), want, 1e-6)
	})
}

// An edge is the integral of what one more event of its cause adds to its effect.
func TestOffspringMatchQuadrature(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := drawProblem(t)
		p.tape.Clock = nil
		m := p.served(t)
		vocabulary, types := m.Domain().Vocabulary, event.NewTypes()
		for row := range vocabulary.Shown() {
			types.Intern(vocabulary.Name(row))
		}
		effect := rapid.IntRange(0, types.Len()-1).Draw(t, "effect")
		offspring := make([]float64, types.Len())
		for _, e := range m.Graph().Causes(effect) {
			offspring[e.Cause] = e.Theta
		}
		alone := event.History{Entries: []event.Entry{{}}, Dropped: 1}
		without := m.NewPredictor(types).Forecast(&alone)
		for cause, got := range offspring {
			h := event.History{Entries: []event.Entry{{Type: event.Type(cause)}, {}}, Dropped: 1}
			with := m.NewPredictor(types).Forecast(&h)
			added := func(gap float64) float64 { return with.Intensity(effect, gap) - without.Intensity(effect, gap) }
			Near(t, "offspring", got, integral(added, 500), 2e-6)
		}
	})
}
