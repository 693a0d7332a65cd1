package model

import (
	"math"

	"github.com/nextwhen/nextwhen/event"
)

// Oracle turns a model's forecasts into predictions, for one goroutine.
type Oracle struct {
	// Limits, unless they are zero, narrow what the model is shown to the histories that it learned from.
	Limits event.Limits
	// Watcher, unless it is nil, answers the query's watches.
	Watcher Watcher

	domain        *Domain
	types         *event.Types
	predictor     Predictor
	query         Query
	furthest      float64
	shown, before event.History
	prediction    Prediction
	surprise      Surprise
}

// NewOracle returns an oracle for histories whose types are positions in the given table.
func NewOracle(m Model, types *event.Types, query Query) *Oracle {
	return &Oracle{domain: m.Domain(), types: types, predictor: m.NewPredictor(types), query: query, furthest: query.furthest(), prediction: *Unknown(query)}
}

// Forecast implements Predictor, on the events within its limits.
func (o *Oracle) Forecast(h *event.History) Forecast {
	if o.shown = *h; o.Limits.Events > 0 {
		o.shown = h.Within(o.Limits)
	}
	return o.predictor.Forecast(&o.shown)
}

// Predict answers for a history that is not empty, after silence seconds
// without an event. It allocates nothing: the next call reuses the result.
func (o *Oracle) Predict(h *event.History, silence float64) *Prediction {
	forecast, p := o.Forecast(h), &o.prediction
	o.rank(forecast, silence)
	p.Intensity = forecast.Total(silence)
	spent, asked := forecast.Hazard(silence), o.domain.reaching(silence, o.furthest)
	p.Wait = Wait{
		P10: asked.Wait(forecast.Gap(spent+(math.Ln10-2*ln3)), silence),
		P50: asked.Wait(forecast.Gap(spent+math.Ln2), silence),
		P90: asked.Wait(forecast.Gap(spent+math.Ln10), silence),
	}
	if o.query.Overdue > 0 {
		p.Overdue = o.domain.Wait(forecast.Gap(-math.Log1p(-o.query.Overdue)), 0) + o.domain.Tick
	}
	anyBy := func(gap float64) float64 { return chanceOf(max(0, forecast.Hazard(gap)-spent)) }
	p.Within = p.Within[:0]
	for _, seconds := range o.query.Within {
		p.Within = append(p.Within, Chance{Seconds: seconds, P: anyBy(o.domain.Until(silence, seconds))})
	}
	if o.Watcher != nil && len(p.Watched) > 0 {
		o.Watcher.Condition(&o.shown, silence)
		for i := range p.Watched {
			w := &p.Watched[i]
			until := o.domain.Until(silence, w.Seconds)
			w.P = min(o.Watcher.Chance(w.Type, until), anyBy(until)) // no type is likelier than any event at all
		}
	}
	return p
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

const ln3 = 1.0986122886681098
