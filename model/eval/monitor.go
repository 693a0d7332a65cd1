package eval

import (
	"math"
	"math/rand/v2"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
)

// The names of the sums that a Monitor keeps. They are stored, so they must never change.
const (
	SumEvents        = "events"
	SumLogLikelihood = "log_likelihood"
	// SumHits counts events of the likeliest type, and SumConfidence adds the chances that were given to it.
	SumHits       = "hits"
	SumConfidence = "confidence"
	// SumCovered counts waits between the predicted 10% and 90% quantiles.
	SumCovered = "covered"
	// OfBaseline goes before each of the four above, for the baseline's sum.
	OfBaseline = "baseline_"
	// SumSquares and SumGainSquares add the squares of the log-likelihood, and of its lead over the baseline's.
	SumSquares     = "squares"
	SumGainSquares = "gain_squares"
)

// Between two drains a Monitor scores the first scoreAll events, then one in scoreEvery, and from ample on one in scoreRarely.
const scoreAll, scoreEvery, ample, scoreRarely = 16, 64, 4096, 512

// Monitor scores a sample of arriving events against the forecasts that a model
// and its baseline made before them. It belongs to one goroutine.
type Monitor struct {
	types           *event.Types
	limits          event.Limits
	model, baseline monitored
	spread          *rand.Rand
	seen            int
	sums            map[string]float64
}

type monitored struct {
	model     model.Model
	predictor model.Predictor
	judge     *Judge
	top       []model.Candidate
}

type marks struct{ logLikelihood, hit, confidence, covered float64 }

// NewMonitor returns a monitor for histories whose types are positions in the given
// table. limits are those that the model learned with.
func NewMonitor(m, baseline model.Model, limits event.Limits, types *event.Types) *Monitor {
	return &Monitor{
		types: types, limits: limits, spread: rand.New(rand.NewPCG(0, 0)), sums: map[string]float64{},
		model:    monitored{model: m, predictor: m.NewPredictor(types)},
		baseline: monitored{model: baseline, predictor: baseline.NewPredictor(types)},
	}
}

// Observe scores a history's newest event by the others. A user's first is not scored.
func (w *Monitor) Observe(h *event.History) {
	if len(h.Entries) < 2 {
		return
	}
	if w.seen++; w.seen > scoreAll && w.seen%scoreEvery != 0 || w.seen > ample && w.seen%scoreRarely != 0 {
		return
	}
	before, e := *h, h.Last()
	before.Entries = h.Entries[:len(h.Entries)-1]
	s := model.Sample{History: before.Within(w.limits), Next: e.Type}
	s.Gap = e.Time.Since(before.Last().Time) + w.model.model.Domain().Tick*w.spread.Float64()
	ours, theirs := w.model.mark(&s, w.types), w.baseline.mark(&s, w.types)
	gain := ours.logLikelihood - theirs.logLikelihood
	if math.IsNaN(gain) || math.IsInf(gain, 0) {
		return
	}
	w.sums[SumEvents]++
	w.sums[SumSquares] += ours.logLikelihood * ours.logLikelihood
	w.sums[SumGainSquares] += gain * gain
	w.add("", ours)
	w.add(OfBaseline, theirs)
}

func (w *Monitor) add(prefix string, m marks) {
	w.sums[prefix+SumLogLikelihood] += m.logLikelihood
	w.sums[prefix+SumHits] += m.hit
	w.sums[prefix+SumConfidence] += m.confidence
	w.sums[prefix+SumCovered] += m.covered
}

func (w *monitored) mark(s *model.Sample, types *event.Types) (m marks) {
	if w.judge == nil || int(s.Next) >= len(w.judge.rows) {
		w.judge = NewJudge(w.model, &model.Data{Types: types})
	}
	f := w.predictor.Forecast(&s.History)
	m.logLikelihood = w.judge.LogLikelihood(f, s)
	if w.top = w.judge.Likeliest(w.top, f, 1); len(w.top) > 0 {
		m.confidence, m.hit = w.top[0].P, float64(1+w.judge.Rank(w.top, s))
	}
	if silent := math.Exp(-f.Hazard(s.Gap)); 0.1 <= silent && silent <= 0.9 {
		m.covered = 1
	}
	return m
}

// Drain returns the sums since the last call, by name. It is meant to be called about once a second.
func (w *Monitor) Drain() map[string]float64 {
	sums := w.sums
	w.sums, w.seen = map[string]float64{}, 0
	return sums
}
