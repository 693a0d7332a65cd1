package main

import (
	"math"
	"math/rand/v2"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/eval"
	"github.com/nextwhen/nextwhen/model/sim"
)

// strata is the number of points at which each interval is integrated, one at random in each equal part.
const strata = 8

// truth holds a process's intensities on test data, given each user's whole past.
type truth struct {
	data *model.Data
	// within holds the points inside each sample's interval, and end the one at its event.
	within [][strata]point
	end    []point
}

type point struct {
	gap   float64
	rates []float64
}

func newTruth(process sim.Process, log *event.Log, data *model.Data) *truth {
	t := &truth{data: data, within: make([][strata]point, len(data.Samples)), end: make([]point, len(data.Samples))}
	random := rand.New(rand.NewPCG(1, 1))
	for i, s := range data.Samples {
		past := &event.History{Entries: log.Sequences[s.User].Entries[:s.History.Count()]}
		at := func(gap float64) point {
			return point{gap, process.Intensities(nil, past, past.Last().Time+event.Time(gap*1e9))}
		}
		for part := range strata {
			t.within[i][part] = at(s.Gap * (float64(part) + random.Float64()) / strata)
		}
		t.end[i] = at(s.Gap)
	}
	return t
}

// logLikelihood returns the nats per event that no model can beat, but by chance.
func (t *truth) logLikelihood() float64 {
	sum := 0.0
	for i, s := range t.data.Samples {
		sum += math.Log(t.end[i].rates[s.Next])
		for _, p := range t.within[i] {
			for _, rate := range p.rates {
				sum -= rate * s.Gap / strata
			}
		}
	}
	return sum / float64(len(t.data.Samples))
}

// divergences returns, for each type, the Kullback–Leibler divergence of a model's
// intensity λ from the true λ*, per event: ∫ λ* ln(λ*/λ) − λ* + λ.
func (t *truth) divergences(m model.Model) []float64 {
	rows := m.Domain().Vocabulary.Map(t.data.Types).Rows()
	sums := make([]float64, len(rows))
	eval.Each(m, t.data, 1, func(i int, f model.Forecast) {
		width := t.data.Samples[i].Gap / strata / float64(len(t.data.Samples))
		for _, p := range t.within[i] {
			for u, want := range p.rates {
				got := f.Intensity(int(rows[u]), p.gap)
				sums[u] += width * (want*math.Log(want/got) - want + got)
			}
		}
	})
	return sums
}

// atEvents returns one type's true intensity and a model's, just before every event.
func (t *truth) atEvents(m model.Model, u int) (want, got []float64) {
	row := m.Domain().Vocabulary.Row(t.data.Types.Name(event.Type(u)))
	eval.Each(m, t.data, 1, func(i int, f model.Forecast) {
		want, got = append(want, t.end[i].rates[u]), append(got, f.Intensity(row, t.end[i].gap))
	})
	return want, got
}
