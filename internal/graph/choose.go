package graph

import (
	"maps"
	"slices"
)

// Between returns the Ranked edges that join two different types.
func (g *Graph) Between() []Edge {
	return slices.DeleteFunc(g.Ranked(), func(e Edge) bool { return e.Cause == e.Effect })
}

// Around returns the edges at one type, and the types that its triggers and active edges join it to. An empty name keeps the whole graph.
func (g *Graph) Around(name string) *Graph {
	if name == "" {
		return g
	}
	part, near := &Graph{Version: g.Version, Kind: g.Kind, Tested: g.Tested, Edges: []Edge{}}, map[string]bool{name: true}
	for _, e := range g.Edges {
		if e.Cause != name && e.Effect != name {
			continue
		}
		if part.Edges = append(part.Edges, e); e.Relation() != Unrelated {
			near[e.Cause], near[e.Effect] = true, true
		}
	}
	part.Types = slices.Sorted(maps.Keys(near))
	return part
}

// choose returns every type if there are at most limit, and otherwise the ends of the strongest edges.
func (g *Graph) choose(limit int) []string {
	if len(g.Types) <= limit {
		return g.Types
	}
	var names []string
	add := func(name string) {
		if len(names) < limit && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for _, e := range slices.Concat(g.Between(), g.Ranked()) {
		add(e.Cause)
		add(e.Effect)
	}
	for _, name := range g.Types {
		add(name)
	}
	return names
}

// byRelation cuts Ranked edges wherever the relation changes.
func (g *Graph) byRelation(ranked []Edge) (parts [][]Edge) {
	for i, e := range ranked {
		if i == 0 || g.rank(e) != g.rank(ranked[i-1]) {
			parts = append(parts, nil)
		}
		parts[len(parts)-1] = append(parts[len(parts)-1], e)
	}
	return parts
}

// Abridge keeps at most limit of some Ranked edges. Each relation after the first gets up to a tenth of them, and the first the rest.
func (g *Graph) Abridge(ranked []Edge, limit int) []Edge {
	if len(ranked) <= limit {
		return ranked
	}
	parts := g.byRelation(ranked)
	for i := len(parts) - 1; i > 0; i-- {
		parts[i] = parts[i][:min(len(parts[i]), limit/10)]
	}
	parts[0] = parts[0][:min(len(parts[0]), limit-len(slices.Concat(parts[1:]...)))]
	return slices.Concat(parts...)
}

// thin keeps at most limit edges, in their order: each effect's strongest cause,
// then each one's second, and so on. The strongest overall tend to share a few ends.
func thin(strongestFirst []Edge, limit int) []Edge {
	if len(strongestFirst) <= limit {
		return strongestFirst
	}
	causes, ranks, order := map[string]int{}, make([]int, len(strongestFirst)), make([]int, len(strongestFirst))
	for i, e := range strongestFirst {
		ranks[i], order[i] = causes[e.Effect], i
		causes[e.Effect]++
	}
	slices.SortStableFunc(order, func(a, b int) int { return ranks[a] - ranks[b] })
	var kept []Edge
	for _, i := range slices.Sorted(slices.Values(order[:limit])) {
		kept = append(kept, strongestFirst[i])
	}
	return kept
}

// chain orders names so that the ends of strong edges are neighbours, the cause
// first: it joins them into paths greedily, and then lists the paths.
func chain(names []string, strongestFirst []Edge) []string {
	paths := make(map[string]*[]string, len(names))
	for _, name := range names {
		paths[name] = &[]string{name}
	}
	for _, e := range strongestFirst {
		from, to := paths[e.Cause], paths[e.Effect]
		if from != nil && to != nil && from != to {
			*from = append(*from, *to...)
			for _, name := range *to {
				paths[name] = from
			}
		}
	}
	var ordered []string
	for _, name := range names {
		if path := *paths[name]; path[0] == name {
			ordered = append(ordered, path...)
		}
	}
	return ordered
}

func positions(names []string) map[string]int {
	at := make(map[string]int, len(names))
	for i, name := range names {
		at[name] = i
	}
	return at
}

// among returns the edges with both ends in at.
func among(edges []Edge, at map[string]int) []Edge {
	return slices.DeleteFunc(slices.Clone(edges), func(e Edge) bool {
		_, cause := at[e.Cause]
		_, effect := at[e.Effect]
		return !cause || !effect
	})
}
