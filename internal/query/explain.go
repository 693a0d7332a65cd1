package query

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
)

// Explanation says which past events and attributes moved the prediction of one type.
type Explanation struct {
	Heading
	Type string `json:"type"`
	// P is the chance that Type comes next, and Intensity its rate per second.
	P         Number `json:"p"`
	Intensity Number `json:"intensity"`
	// Events holds the recent ones, and Attributes those that the model uses and the user has. Both go by falling size of Change.
	Events     []Influence          `json:"events"`
	Attributes []AttributeInfluence `json:"attributes,omitempty"`
}

// Effect compares a prediction with one that leaves something out.
type Effect struct {
	// Change is P less what it would be without.
	Change Number `json:"change"`
	// Lift is the intensity over what it would be without.
	Lift Number `json:"lift"`
}

func (e Effect) bySize(other Effect) int {
	return cmp.Compare(max(other.Change, -other.Change), max(e.Change, -e.Change))
}

// Influence is the effect of an event. It is unknown for a user's only event.
type Influence struct {
	Event
	Effect
	// Hidden marks an event whose type the mask hides from Type. Its time and attributes still count, and so does its effect on rival types.
	Hidden bool `json:"hidden"`
}

// AttributeInfluence is the effect of knowing an attribute, on any of the user's events.
type AttributeInfluence struct {
	Name string `json:"name"`
	// Value is the one in force, as text.
	Value string `json:"value"`
	Effect
}

// Explain leaves out each event and attribute in turn. An empty name means the likeliest next type.
func (s *Subject) Explain(ctx context.Context, name string) (*Explanation, error) {
	snapshot, err := s.model()
	if err != nil {
		return nil, err
	}
	oracle, vocabulary := snapshot.NewOracle(s.Types, model.Query{}), snapshot.Model.Domain().Vocabulary
	h := s.History.Newest(snapshot.Limits.Events)
	h.Summarise()
	row := model.Likeliest(nil, oracle.Forecast(&h).Next(s.silence())[:vocabulary.Shown()], 1)[0].Row
	if name != "" {
		if row, err = rowOf(vocabulary, name); err != nil {
			return nil, err
		}
	}
	measure := func(h *event.History) (p, intensity Number) {
		if len(h.Entries) == 0 {
			return Number(math.NaN()), Number(math.NaN())
		}
		forecast, silence := oracle.Forecast(h), s.At.Since(h.Last().Time)
		chances := forecast.Next(silence)
		return Number(min(1, float64(chances[row])*vocabulary.Scale(chances))), Number(forecast.Intensity(row, silence))
	}
	x := &Explanation{Heading: s.heading(), Type: vocabulary.Name(row)}
	x.P, x.Intensity = measure(&h)
	against := func(without *event.History) Effect {
		p, intensity := measure(without)
		return Effect{Change: x.P - p, Lift: x.Intensity / intensity}
	}
	hidden, without := hiddenFrom(snapshot.Model.Graph(), row), event.History{Dropped: h.Dropped, Before: h.Before, Summary: h.Summary}
	for i, e := range slices.Backward(h.Entries) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		without.Entries = append(append(without.Entries[:0], h.Entries[:i]...), h.Entries[i+1:]...)
		x.Events = append(x.Events, Influence{Event: s.event(e), Effect: against(&without), Hidden: hidden[vocabulary.Row(s.Types.Name(e.Type))]})
	}
	for _, a := range model.AttributeGains(snapshot.Model) {
		var value [1]event.Attribute
		if h.InForce(value[:], []string{a.Name}); a.Used && value[0] != (event.Attribute{}) {
			x.Attributes = append(x.Attributes, AttributeInfluence{Name: a.Name, Value: value[0].Text(), Effect: against(withoutAttribute(h, value[0]))})
		}
	}
	slices.SortStableFunc(x.Events, func(a, b Influence) int { return a.bySize(b.Effect) })
	slices.SortStableFunc(x.Attributes, func(a, b AttributeInfluence) int { return a.bySize(b.Effect) })
	return x, nil
}

// withoutAttribute returns a copy of a history that never had any value of an attribute.
func withoutAttribute(h event.History, of event.Attribute) *event.History {
	named := func(a event.Attribute) bool {
		return a.Name() == of.Name() || a.Kind() == event.Amount && of.Kind() == event.Amount
	}
	h.Entries = slices.Clone(h.Entries)
	for i, e := range h.Entries {
		others := event.Attributes(slices.DeleteFunc(slices.Clone(e.Attributes.All()), named))
		h.Entries[i].Attributes = &others
	}
	if h.Summarise(); h.Summary == nil {
		return &h
	}
	h.Summary.Attributes = slices.DeleteFunc(h.Summary.Attributes, func(a event.AttributeSummary) bool { return named(a.Attribute) })
	for i := 0; i < len(h.Summary.Types) && of.Kind() == event.Amount; i++ {
		h.Summary.Types[i].Amount = 0
	}
	return &h
}

// hiddenFrom returns the causes that a mask closes to an effect.
func hiddenFrom(graph model.Graph, effect int) map[int]bool {
	hidden := map[int]bool{}
	if graph != nil && graph.Kind() == model.Probability {
		for _, edge := range graph.Causes(effect) {
			hidden[edge.Cause] = !edge.Active
		}
	}
	return hidden
}

func rowOf(vocabulary *model.Vocabulary, name string) (int, error) {
	row := vocabulary.Row(name)
	if vocabulary.Name(row) != name || row >= vocabulary.Shown() {
		return 0, badQuestion("%w", vocabulary.Lacks(name))
	}
	return row, nil
}
