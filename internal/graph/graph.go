// Package graph writes a model's dependence between event types as a table,
// CSV, JSON, DOT or SVG.
package graph

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/nextwhen/nextwhen/model"
)

// Caveat goes wherever a graph is shown to a person.
const Caveat = "The graph shows predictive dependence within one user's history, not causation."

// Graph is a model's graph, by type name.
type Graph struct {
	// Version is the model's version in the registry, or 0 for a file.
	Version int
	Kind    model.GraphKind
	Types   []string
	Edges   []Edge
}

// Edge is a model.Edge between named types.
type Edge struct {
	Cause, Effect string
	Theta         float64
	Active        bool
	Lift, Gain    float64
	// Measured reports whether Lift and Gain are known.
	Measured bool
}

// Inhibits reports whether the edge is in use, and known to make the effect less likely.
func (e Edge) Inhibits() bool { return e.Active && e.Measured && e.Lift < 1 }

// Of returns a model's graph, or nil if its family has none.
func Of(m model.Model) *Graph {
	source, vocabulary := m.Graph(), m.Domain().Vocabulary
	if source == nil {
		return nil
	}
	g := &Graph{Kind: source.Kind()}
	for effect := range vocabulary.Shown() {
		g.Types = append(g.Types, vocabulary.Name(effect))
		for _, e := range source.Causes(effect) {
			if e.Cause < vocabulary.Shown() {
				g.Edges = append(g.Edges, Edge{
					Cause: vocabulary.Name(e.Cause), Effect: vocabulary.Name(effect),
					Theta: e.Theta, Active: e.Active, Lift: e.Lift, Gain: e.Gain, Measured: e.Measured,
				})
			}
		}
	}
	return g
}

// Strongest returns the active edges, those that matter most first: by gain
// where it is measured, and then by θ.
func (g *Graph) Strongest() []Edge {
	edges := slices.DeleteFunc(slices.Clone(g.Edges), func(e Edge) bool { return !e.Active })
	slices.SortFunc(edges, func(a, b Edge) int {
		return cmp.Or(cmp.Compare(b.Gain, a.Gain), cmp.Compare(b.Theta, a.Theta), byName(a, b))
	})
	return edges
}

func byName(a, b Edge) int {
	return cmp.Or(cmp.Compare(a.Cause, b.Cause), cmp.Compare(a.Effect, b.Effect))
}

// Meaning says what the graph's θ measures.
func (g *Graph) Meaning() string {
	if g.Kind == model.Offspring {
		return "Offspring is the expected number of effects that one cause brings directly."
	}
	return "θ is the probability that the model looks at the cause to predict the effect."
}

// Measure is the short name of what the graph's θ measures.
func (g *Graph) Measure() string {
	if g.Kind == model.Offspring {
		return "offspring"
	}
	return "θ"
}

// Formats returns the names that Write accepts.
func Formats() []string { return []string{"table", "csv", "json", "dot", "svg"} }

// Write writes the graph in one of Formats. CSV and JSON hold every edge, and
// DOT every active one; the table and the drawing keep to what a person can read.
func (g *Graph) Write(w io.Writer, format string) error {
	switch format {
	case "table":
		return g.writeTable(w)
	case "csv":
		return g.writeCSV(w)
	case "json":
		return writeJSON(w, g)
	case "dot":
		return g.writeDOT(w)
	case "svg":
		_, err := io.WriteString(w, g.poster())
		return err
	}
	return fmt.Errorf("unknown format %q: choose from %s", format, strings.Join(Formats(), ", "))
}
