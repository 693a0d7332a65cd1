package query

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
)

// Explanation says which past events moved the prediction of one type.
type Explanation struct {
	Heading
	Type string `json:"type"`
	// P is the chance that Type comes next, and Intensity its rate per second.
	P         Number `json:"p"`
	Intensity Number `json:"intensity"`
	// Events holds those that the model reads, by falling size of Change.
	Events []Influence `json:"events"`
}

// Influence compares a prediction with the one that leaves an event out. It is unknown for a user's only event.
type Influence struct {
	Event
	// Change is P less what it would be without the event.
	Change Number `json:"change"`
	// Lift is the intensity over what it would be without the event.
	Lift Number `json:"lift"`
	// Hidden marks an event whose type the mask hides from Type. Its time still counts, and so does its effect on rival types.
	Hidden bool `json:"hidden"`
}

// Explain leaves out each event in turn. An empty name means the likeliest next type.
func (s *Subject) Explain(ctx context.Context, name string) (*Explanation, error) {
	snapshot, err := s.model()
	if err != nil {
		return nil, err
	}
	oracle, vocabulary := snapshot.NewOracle(s.Types, model.Query{}), snapshot.Model.Domain().Vocabulary
	h := s.History.Newest(snapshot.Limits.Events)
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
	hidden, without := hiddenFrom(snapshot.Model.Graph(), row), event.History{Dropped: h.Dropped, Before: h.Before}
	for i, e := range slices.Backward(h.Entries) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		without.Entries = append(append(without.Entries[:0], h.Entries[:i]...), h.Entries[i+1:]...)
		p, intensity := measure(&without)
		x.Events = append(x.Events, Influence{
			Event: s.event(e), Change: x.P - p, Lift: x.Intensity / intensity, Hidden: hidden[vocabulary.Row(s.Types.Name(e.Type))],
		})
	}
	slices.SortStableFunc(x.Events, func(a, b Influence) int { return cmp.Compare(max(b.Change, -b.Change), max(a.Change, -a.Change)) })
	return x, nil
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
