package lowrank

import "slices"

// Offspring returns one edge through the groups, even if it is not among the strongest.
func (m *Model) Offspring(link Link) float64 {
	cause, effect := m.Domain().Vocabulary.Row(link.Cause), m.Domain().Vocabulary.Row(link.Effect)
	if m.p.Adjacency != nil && !slices.Contains(m.p.Adjacency[cause], int32(effect)) {
		return 0
	}
	return dot(m.bring(cause), m.groupsOf(effect))
}
