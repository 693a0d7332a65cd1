package sim

import (
	"math/rand/v2"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
)

// modelled is the process that a model believes in. Its types are the model's rows.
type modelled struct {
	model.Model
	types     *event.Types
	limits    event.Limits
	predictor model.Predictor
}

// FromModel returns the process that a model describes, on histories within
// limits, for one goroutine. A user ends at a wait past the model's horizon.
// Models say nothing of a first event, so it comes on arrival, with a type that
// could follow one chosen uniformly.
func FromModel(m model.Model, limits event.Limits) Process { return newModelled(m, limits) }

func newModelled(m model.Model, limits event.Limits) *modelled {
	vocabulary, types := m.Domain().Vocabulary, event.NewTypes()
	for row := range vocabulary.Shown() {
		types.Intern(vocabulary.Name(row))
	}
	return &modelled{Model: m, types: types, limits: limits, predictor: m.NewPredictor(types)}
}

func (p *modelled) Types() *event.Types { return p.types }

func (p *modelled) Graph() []Edge {
	graph := p.Model.Graph()
	if graph == nil {
		return nil
	}
	var edges []Edge
	for effect, name := range p.types.Names() {
		for _, e := range graph.Causes(effect) {
			if e.Active && e.Cause < p.types.Len() {
				edges = append(edges, Edge{p.types.Name(event.Type(e.Cause)), name, e.Measured && e.Lift < 1})
			}
		}
	}
	return edges
}

// Intensities returns nothing for an empty history.
func (p *modelled) Intensities(dst []float64, h *event.History, at event.Time) []float64 {
	if len(h.Entries) == 0 {
		return dst[:0]
	}
	f, gap, dst := p.predictor.Forecast(h), at.Since(h.Last().Time), dst[:0]
	for row := range p.Domain().Vocabulary.Shown() {
		dst = append(dst, f.Intensity(row, gap))
	}
	return dst
}

// next is thinning with the model's own total intensity as the bound, so that
// no candidate is wasted: the forecast inverts that hazard exactly.
func (p *modelled) next(rng *rand.Rand, h *event.History, from event.Time) (event.Entry, bool) {
	if len(h.Entries) == 0 {
		unseen := event.History{Entries: []event.Entry{{Time: from, Type: event.Type(rng.IntN(p.types.Len()))}}}
		return event.Entry{Time: from, Type: pick(rng, p.predictor.Forecast(&unseen).Next(0)[:p.types.Len()])}, true
	}
	f, last, domain := p.predictor.Forecast(h), h.Last().Time, p.Domain()
	gap := f.Gap(f.Hazard(from.Since(last)) + rng.ExpFloat64())
	at, ok := after(last, domain.Wait(gap, 0))
	if !ok {
		return event.Entry{}, false
	}
	return event.Entry{Time: max(from, at), Type: pick(rng, f.Shares(gap)[:p.types.Len()])}, true
}

func (p *modelled) remember(h *event.History, e event.Entry) { h.Insert(e, p.limits) }

// pick draws a position with chances in proportion to weights.
func pick(rng *rand.Rand, weights []float32) event.Type {
	total := 0.0
	for _, w := range weights {
		total += float64(w)
	}
	point := total * rng.Float64()
	for i, w := range weights {
		if point -= float64(w); point < 0 {
			return event.Type(i)
		}
	}
	return event.Type(len(weights) - 1)
}
