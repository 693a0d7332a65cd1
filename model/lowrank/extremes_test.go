package lowrank

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/integrate/quad"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/model/timescale"
	"github.com/nextwhen/nextwhen/model"
)

// logUniform returns a number whose decimal logarithm is uniform in a range.
func logUniform(rng *rand.Rand, from, until float64) float64 {
	return math.Pow(10, from+(until-from)*rng.Float64())
}

// extremeForecast draws lifetimes from picoseconds to decades, and a constant rate from one in millennia to one a microsecond.
func extremeForecast(t *testing.T, rng *rand.Rand) *predictor {
	domain := &model.Domain{Vocabulary: model.NewVocabulary([]string{"a"}, 0), Horizon: 1e9, Undated: true}
	s := &shape{domain: domain, Scale: &timescale.Scale{Slowest: logUniform(rng, -9, 6), Decays: 1 + rng.IntN(timescale.MaxDecays)}}
	w := newWeights(s, 1)
	w.p[0], w.p[1], w.beta[0] = 0.5, 0.5, logUniform(rng, -11, 6)
	for k := range s.Decays {
		w.alpha[k], w.repeat[k] = s.Decay(k)*logUniform(rng, -6, 0.5), s.Decay(k)*logUniform(rng, -9, 0)
	}
	m, err := (&candidate{shape: s, w: w, explained: []float64{1}}).model()
	if err != nil {
		t.Fatal(err)
	}
	history := event.History{Entries: make([]event.Entry, 1+rng.IntN(5))}
	for j := range history.Entries[1:] {
		history.Entries[j+1].Time = history.Entries[j].Time + event.Time(logUniform(rng, 0, 12))
	}
	return m.NewPredictor(event.NewTypes("a")).Forecast(&history).(*predictor)
}

func TestGapInvertsHazardOnAnyScale(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for i := 0; i < 5000 && !t.Failed(); i++ {
		f := extremeForecast(t, rng)
		for range 20 { // in no order, since Gap goes on from its last answer
			hazard := logUniform(rng, -3, 1.5)
			if rng.IntN(2) == 0 {
				hazard = f.Hazard(logUniform(rng, -12, 12))
			}
			Near(t, "Hazard(Gap)", f.Hazard(f.Gap(hazard)), hazard, 1e-9*hazard)
		}
	}
}

// A term of a billion events a second must leave nothing beside a constant one of a few a century.
func TestFastTermsFadeWholly(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for i := 0; i < 5000 && !t.Failed(); i++ {
		f := extremeForecast(t, rng)
		gap := logUniform(rng, -1, 3) / f.Decay(rng.IntN(f.Decays))
		want := f.total[0]
		for k := range f.Decays {
			want += f.total[1+k] * math.Exp(-f.Decay(k)*gap)
		}
		Near(t, "Total", f.Total(gap), want, 1e-6*want)
	}
}

func TestNextMatchesQuadratureOnAnyScale(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 3))
	for i := 0; i < 5000 && !t.Failed(); i++ {
		f := extremeForecast(t, rng)
		f.Next(0)
		constant := func(gap float64) float64 { return f.total[0] * math.Exp(-f.Hazard(gap)) }
		end := min(f.Gap(30), f.p.Domain.Horizon)
		want := 0.0
		for from := end; from > 1e-20; from /= 2 {
			want += quad.Fixed(constant, from/2, from, 8, nil, 0)
		}
		Near(t, "the constant term's chance", f.total[0]*f.weights[0], want/-math.Expm1(-f.Hazard(end)), 1e-5)
	}
}
