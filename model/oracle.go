package model

import (
	"math"

	"github.com/nextwhen/nextwhen/event"
)

// Oracle turns a model's forecasts into predictions, for one goroutine.
type Oracle struct {
	// Limits, unless they are zero, narrow what the model is shown to the histories that it learned from.
	Limits event.Limits
	// Watcher, unless it is nil, answers the query's watches and deadlines. Otherwise ChanceWatcher does, if there is one.
	Watcher       Watcher
	ChanceWatcher ChanceWatcher

	domain        *Domain
	types         *event.Types
	predictor     Predictor
	query         Query
	furthest      float64
	shown, before event.History
	prediction    Prediction
	surprise      Surprise

	life Life
	ends *TypeSet
	// deadlines holds the types of each.
	deadlines []*TypeSet
}

// NewOracle returns an oracle for histories whose types are positions in the given table.
func NewOracle(m Model, types *event.Types, query Query) *Oracle {
	o := &Oracle{
		domain: m.Domain(), types: types, predictor: m.NewPredictor(types), query: query, furthest: query.furthest(), prediction: *Unknown(query),
		ends: NewTypeSet(types, query.End...),
	}
	for _, d := range query.Deadlines {
		o.deadlines = append(o.deadlines, NewTypeSet(types, d.Type))
	}
	return o
}

// Forecast implements Predictor, on the events within its limits.
func (o *Oracle) Forecast(h *event.History) Forecast {
	o.show(h)
	return o.predictor.Forecast(&o.shown)
}

func (o *Oracle) show(h *event.History) {
	if o.shown = *h; o.Limits.Events > 0 {
		o.shown = h.Within(o.Limits)
	}
}

// Predict answers for a history that is not empty, after silence seconds
// without an event. It allocates nothing: the next call reuses the result.
func (o *Oracle) Predict(h *event.History, silence float64) *Prediction {
	forecast, p := o.Forecast(h), &o.prediction
	o.rank(forecast, silence)
	p.Intensity = forecast.Total(silence)
	spent, asked := forecast.Hazard(silence), o.domain.reaching(silence, o.furthest)
	p.Wait = Wait{
		P10: asked.Wait(forecast.Gap(spent+hazardP10), silence),
		P50: asked.Wait(forecast.Gap(spent+hazardP50), silence),
		P90: asked.Wait(forecast.Gap(spent+hazardP90), silence),
	}
	if o.query.Overdue > 0 {
		p.Overdue = o.overdue(forecast)
	}
	anyWithin := func(seconds float64) float64 {
		return chanceOf(max(0, forecast.Hazard(o.domain.Until(silence, seconds))-spent))
	}
	p.Within = p.Within[:0]
	for _, seconds := range o.query.Within {
		p.Within = append(p.Within, Chance{Seconds: seconds, P: anyWithin(seconds)})
	}
	if o.Watcher != nil {
		o.watch(h, silence)
		o.reconcile()
	} else if len(p.Watched)+len(p.Deadlines) > 0 {
		o.watchChances(h, silence, anyWithin)
	}
	if p.Ended = o.life.Had(h, o.ends); p.Ended {
		p.Next, p.Overdue = p.Next[:0], math.Inf(1)
	}
	return p
}

// overdue returns the query's quantile of the gap. On a regular feed the longest gap in the data is barely over the
// period, and a high quantile lies past it. So if nearly all gaps end by then, twice the longest is overdue at any quantile.
func (o *Oracle) overdue(forecast Forecast) float64 {
	const nearlyAll = 0.95
	gap, limit := forecast.Gap(-math.Log1p(-o.query.Overdue)), 2*o.domain.Horizon
	if gap > o.domain.Horizon && chanceOf(forecast.Hazard(limit)) < nearlyAll {
		return math.Inf(1)
	}
	return o.domain.Floor(min(gap, limit)) + o.domain.Tick
}

// rank sets the prediction's likeliest next types.
func (o *Oracle) rank(forecast Forecast, silence float64) {
	p, vocabulary := &o.prediction, o.domain.Vocabulary
	chances := forecast.Next(silence)
	recalled, recalledIntensity := Recalled(forecast), 0.0
	for _, c := range recalled {
		chances[c.Row], recalledIntensity = max(0, chances[c.Row]-float32(c.P)), recalledIntensity+c.Intensity
	}
	scale := vocabulary.Scale(chances)
	p.Next = Likeliest(p.Next, chances[:vocabulary.Shown()], o.query.Top)
	for i := range p.Next {
		c := &p.Next[i]
		c.Type, c.Intensity = vocabulary.Name(c.Row), forecast.Intensity(c.Row, silence)
		if c.Row == vocabulary.Other() {
			c.Intensity = max(0, c.Intensity-recalledIntensity)
		}
	}
	p.Next = Merge(p.Next, recalled, o.query.Top)
	for i := range p.Next {
		p.Next[i].P = min(1, p.Next[i].P*scale)
	}
}

// chanceOf returns 1 − exp(−hazard), to twelve digits. math.Expm1 takes three times as long.
func chanceOf(hazard float64) float64 {
	switch {
	case hazard < 1e-3:
		return hazard * (1 - hazard*(1./2-hazard*(1./6-hazard/24)))
	case hazard > 40:
		return 1
	}
	return 1 - math.Exp(-hazard)
}

// The hazards at which 10%, 50% and 90% of waits have ended: −ln 0.9, −ln 0.5 and −ln 0.1.
const hazardP10, hazardP50, hazardP90 = 0.10536051565782630, math.Ln2, math.Ln10
