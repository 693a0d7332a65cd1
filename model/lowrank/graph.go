package lowrank

import (
	"cmp"
	"slices"

	"github.com/nextwhen/nextwhen/internal/model/kernel"
	"github.com/nextwhen/nextwhen/model"
)

const (
	// strongest is the number of causes that the graph gives for each type.
	strongest = 10
	// leastOffspring is the weakest edge worth naming.
	leastOffspring = 1e-6
	// maxCandidates bounds the causes that are ranked for each effect, which
	// keeps the cost of a whole graph linear in the number of types.
	maxCandidates = 2048
)

// graph holds expected offspring: P[cause]·M·P[effect], with M[j,i] = Σ_k α[j,k,i]/δ_k,
// plus the repeats where cause and effect are one type.
type graph struct {
	*Model
	// candidates are the rows that may be among the strongest causes, and
	// brought[i][c] is (P·M)[candidates[c], i].
	candidates []int
	brought    kernel.Matrix
	// into holds the edges into each row, under an adjacency.
	into [][]model.Edge
}

// Graph implements model.Model.
func (m *Model) Graph() model.Graph {
	g := &graph{Model: m}
	if m.p.Adjacency != nil {
		g.into = make([][]model.Edge, len(m.p.Adjacency))
		for cause, effects := range m.p.Adjacency {
			for link, effect := range effects {
				offspring := m.offspring(rowOf(m.links[cause], link, m.p.Scale.Decays))
				g.into[effect] = append(g.into[effect], model.Edge{Cause: cause, Theta: offspring})
			}
		}
		return g
	}
	g.candidates = m.heaviest()
	stride := kernel.Pad(len(g.candidates))
	g.brought = kernel.Matrix{Data: kernel.Alloc(m.p.Rank * stride), Stride: stride}
	for c, row := range g.candidates {
		for i, offspring := range m.bring(row) {
			g.brought.Data[i*stride+c] = float32(offspring)
		}
	}
	return g
}

// bring returns (P·M)[row]: the events that one of this type brings in each group, if it may excite all.
func (m *Model) bring(row int) []float64 {
	sums, added := make([]float64, m.p.Rank), make([]float32, m.width)
	for k := range m.p.Scale.Decays {
		m.excite(added, m.groupsOf(row), k)
		for i := range sums {
			sums[i] += float64(added[i]) / m.p.Scale.Decay(k)
		}
	}
	return sums
}

// heaviest returns every row or, if they are too many, the largest rows of each
// group: a cause's offspring are in proportion to its row of P.
func (m *Model) heaviest() []int {
	var rows []int
	shown := m.p.Domain.Vocabulary.Shown()
	if shown <= maxCandidates {
		for row := range shown {
			rows = append(rows, row)
		}
		return rows
	}
	for i := range m.p.Rank {
		for _, c := range model.Likeliest(nil, m.byGroup.Row(i, shown), maxCandidates/m.p.Rank) {
			rows = append(rows, c.Row)
		}
	}
	slices.Sort(rows)
	return slices.Compact(rows)
}

func (*graph) Kind() model.GraphKind { return model.Offspring }

func (g *graph) Causes(effect int) []model.Edge {
	edges := slices.DeleteFunc(g.throughGroups(effect), func(e model.Edge) bool { return e.Cause == effect })
	edges = append(edges, model.Edge{Cause: effect, Theta: g.ThetaOf(effect, effect)})
	edges = slices.DeleteFunc(edges, func(e model.Edge) bool { return e.Theta < leastOffspring })
	slices.SortStableFunc(edges, func(a, b model.Edge) int { return cmp.Compare(b.Theta, a.Theta) })
	edges = edges[:min(strongest, len(edges))]
	for i := range edges {
		edges[i].Effect, edges[i].Active = effect, true
	}
	return edges
}

func (g *graph) ThetaOf(cause, effect int) (offspring float64) {
	if g.p.Adjacency.allows(int32(cause), int32(effect)) {
		offspring = dot(g.bring(cause), g.groupsOf(effect))
	}
	if cause == effect {
		offspring += g.offspring(g.older)
	}
	return offspring
}

// throughGroups returns edges that include an effect's strongest, without the repeats.
func (g *graph) throughGroups(effect int) []model.Edge {
	if g.into != nil {
		return slices.Clone(g.into[effect])
	}
	offspring := make([]float32, g.brought.Stride)
	kernel.Product(kernel.Repeat(offspring), kernel.Zero, kernel.Repeat(g.groupsOf(effect)), g.brought, 1, len(offspring), g.p.Rank)
	edges := make([]model.Edge, 0, strongest+1)
	for _, c := range model.Likeliest(nil, offspring[:len(g.candidates)], strongest) {
		edges = append(edges, model.Edge{Cause: g.candidates[c.Row], Theta: c.P})
	}
	return edges
}
