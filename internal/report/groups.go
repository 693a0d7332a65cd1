package report

import (
	"cmp"
	"fmt"
	"math"
	"math/cmplx"
	"slices"

	"github.com/nextwhen/nextwhen/internal/chart"
	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/internal/graph"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/lowrank"
)

const (
	// mappedTypes keeps the page small, and leadingTypes the table narrow.
	mappedTypes  = 1500
	leadingTypes = 5
)

// grouping is what the page shows of a low-rank model's groups.
type grouping struct {
	Groups []group
	Map    chart.Chart
	// Mapped counts the types on the map, of Types.
	Mapped, Types int
	Between       *graph.Graph
}

type group struct {
	Name, Color string
	// Types counts those that belong mostly to this group, and Weight is its share of events.
	Types   int
	Weight  float64
	Leading []string
}

// groupingOf returns nil for a model without groups.
func groupingOf(m model.Model) *grouping {
	grouped, ok := m.(*lowrank.Model)
	if !ok {
		return nil
	}
	embeddings := grouped.Embeddings()
	types, rank := embeddings.Types, len(embeddings.Offspring)
	slices.SortStableFunc(types, func(a, b lowrank.Embedding) int { return cmp.Compare(b.Weight, a.Weight) })

	g := &grouping{Groups: make([]group, rank), Mapped: min(len(types), mappedTypes), Types: len(types), Between: &graph.Graph{Kind: model.Offspring}}
	for i := range g.Groups {
		ink := chart.Color(i)
		g.Groups[i] = group{Name: groupName(i), Color: fmt.Sprintf("#%02x%02x%02x", ink.R, ink.G, ink.B)}
		g.Between.Types = append(g.Between.Types, groupName(i))
		for j, offspring := range embeddings.Offspring[i] {
			g.Between.Edges = append(g.Between.Edges, graph.Edge{Cause: groupName(i), Effect: groupName(j), Theta: offspring, Active: true})
		}
	}
	for _, t := range types {
		home := &g.Groups[t.Group]
		if home.Types++; len(home.Leading) < leadingTypes {
			home.Leading = append(home.Leading, display.Short(t.Type, 30))
		}
		for i, share := range t.Shares {
			g.Groups[i].Weight += share * t.Weight
		}
	}
	g.Map = typeMap(types[:g.Mapped], rank)
	return g
}

func groupName(position int) string { return fmt.Sprint("group ", position) }

// typeMap puts the groups on a circle, and each type at the mean of their places,
// weighted by its shares. A small spiral parts the types that would coincide.
func typeMap(commonestFirst []lowrank.Embedding, rank int) chart.Chart {
	const goldenAngle = 2.399963
	anchor := func(group int) complex128 { return cmplx.Rect(1, math.Pi-2*math.Pi*float64(group)/float64(rank)) }
	spread := min(0.2, 1.2/float64(rank))
	series, members := make([]chart.Series, rank+1), make([]float64, rank)
	for _, t := range commonestFirst {
		members[t.Group]++
	}
	for _, t := range commonestFirst {
		s := &series[t.Group]
		nth := float64(len(s.X))
		at := cmplx.Rect(spread*math.Sqrt(nth/members[t.Group]), goldenAngle*nth)
		for group, share := range t.Shares {
			at += anchor(group) * complex(share, 0)
		}
		s.Dots, s.X, s.Y, s.Sizes = true, append(s.X, real(at)), append(s.Y, imag(at)), append(s.Sizes, t.Weight/commonestFirst[0].Weight)
	}
	names := &series[rank]
	for group := range rank {
		at := anchor(group) * complex(1.12+spread, 0)
		names.X, names.Y, names.Labels = append(names.X, real(at)), append(names.Y, imag(at)), append(names.Labels, fmt.Sprint(group))
	}
	return chart.Chart{X: chart.Axis{Hidden: true}, Y: chart.Axis{Hidden: true, From: -0.5, To: 0.5}, Series: series, Width: 380, Height: 380}
}
