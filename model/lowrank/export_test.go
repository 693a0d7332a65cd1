package lowrank

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/nextwhen/nextwhen/internal/model/clock"
	"github.com/nextwhen/nextwhen/internal/model/timescale"
	"github.com/nextwhen/nextwhen/model"
)

// Unfitted returns a model on the clock with its starting weights, which cost as much to serve as any.
func Unfitted(data *model.Data, rank int) (*Model, error) {
	s := &shape{Scale: timescale.Fit(data, clock.Fit(data, 1)), domain: new(data.Domain(model.MaxTypes))}
	w := initialWeights(newTape(data, s), rank, rand.New(rand.NewPCG(1, 1)))
	return (&candidate{shape: s, w: w, explained: make([]float64, rank)}).model()
}

// Offspring returns one edge through the groups, even if it is not among the strongest.
func (m *Model) Offspring(link Link) float64 {
	cause, effect := m.Domain().Vocabulary.Row(link.Cause), m.Domain().Vocabulary.Row(link.Effect)
	if m.p.Adjacency != nil && !slices.Contains(m.p.Adjacency[cause], int32(effect)) {
		return 0
	}
	return dot(m.bring(cause), m.groupsOf(effect))
}

// NearestDecay returns the model's decay that is nearest to a given one, in proportion.
func (m *Model) NearestDecay(decay float64) float64 {
	k := int(math.Round(math.Log(decay/m.p.Scale.Slowest) / math.Log(timescale.Ratio)))
	return m.p.Scale.Decay(max(0, min(k, m.p.Scale.Decays-1)))
}
