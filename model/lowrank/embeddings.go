package lowrank

import "gonum.org/v1/gonum/floats"

// Embeddings place the types in the model's groups. The order of groups means nothing.
type Embeddings struct {
	Types []Embedding `json:"types"`
	// Offspring[j][i] is the number of events in group i that one in group j
	// brings directly, on average. Repeats are not counted.
	Offspring [][]float64 `json:"offspring"`
}

// Embedding is one type's place among the groups.
type Embedding struct {
	Type string `json:"type"`
	// Shares holds the share of the type's events that each group accounts for,
	// repeats aside, and Group is the position of the largest.
	Group  int       `json:"group"`
	Shares []float64 `json:"shares"`
	// Weight is the type's share of all the events that groups account for.
	Weight float64 `json:"weight"`
}

// Embeddings returns the embedding of every type, in order of name.
func (m *Model) Embeddings() *Embeddings {
	rank, vocabulary := m.p.Rank, m.p.Domain.Vocabulary
	e := &Embeddings{Offspring: make([][]float64, rank)}
	for j := range e.Offspring {
		e.Offspring[j] = make([]float64, rank)
	}
	total := 0.0
	for row := range vocabulary.Shown() {
		shares, brought := make([]float64, rank), m.bring(row)
		floats.Mul(brought, m.reach(row))
		for i, p := range m.groupsOf(row) {
			shares[i] = float64(p) * max(leastCount, float64(m.p.Explained[i]))
			addScaled(e.Offspring[i], float64(p), brought)
		}
		weight := floats.Sum(shares)
		floats.Scale(1/weight, shares)
		e.Types = append(e.Types, Embedding{Type: vocabulary.Name(row), Group: floats.MaxIdx(shares), Shares: shares, Weight: weight})
		total += weight
	}
	for i := range e.Types {
		e.Types[i].Weight /= total
	}
	return e
}

// reach returns the share of each group that a type may excite.
func (m *Model) reach(cause int) []float64 {
	reach := make([]float64, m.p.Rank)
	if m.p.Adjacency == nil {
		floats.AddConst(1, reach)
		return reach
	}
	for _, effect := range m.p.Adjacency[cause] {
		for i, p := range m.groupsOf(int(effect)) {
			reach[i] += float64(p)
		}
	}
	return reach
}
