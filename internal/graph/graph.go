// Package graph writes a model's dependence between event types, and their
// triggers, as a table, CSV, JSON, DOT or SVG.
package graph

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/families"
)

// Caveat goes wherever a graph is shown to a person.
const Caveat = "The graph shows predictive dependence within one user's history, not causation."

// TriggerCaveat goes wherever triggers, or the causes of events, are shown to a person.
const TriggerCaveat = "Triggers are evidence from timing within one user's history, not proof of cause."

// Graph is a model's graph, by type name.
type Graph struct {
	// Version is the model's version in the registry, or 0 for a file.
	Version int
	Kind    model.GraphKind
	Types   []string
	Edges   []Edge
	// Tested reports whether the pairs were tested for triggers. In a model of format 1 or 2 they were not.
	Tested bool
}

// Edge is a model.Edge between named types, and their trigger if they have one.
type Edge struct {
	Cause, Effect string
	Theta         float64
	Active        bool
	Lift, Gain    float64
	// Measured reports whether Lift and Gain are known.
	Measured bool
	// Trigger reports that the cause sets off the effect. One cause then brings
	// Offspring effects directly, after a median of Delay seconds.
	Trigger          bool
	Offspring, Delay float64
}

// Relation is what an edge amounts to. People are shown edges in this order.
type Relation int

// The relations.
const (
	Triggers Relation = iota
	Inhibits
	// Itself is a type's trigger of itself, or its active self-edge.
	Itself
	// Predicts is any other active edge.
	Predicts
	Unrelated
)

// Relation returns what the edge amounts to.
func (e Edge) Relation() Relation {
	switch {
	case !e.Active && !e.Trigger:
		return Unrelated
	case e.Cause == e.Effect:
		return Itself
	case e.Trigger:
		return Triggers
	case e.Inhibits():
		return Inhibits
	}
	return Predicts
}

// Verb says in a word what the cause does to the effect.
func (e Edge) Verb() string {
	switch {
	case e.Trigger && e.Cause == e.Effect:
		return "repeats"
	case e.Trigger:
		return "triggers"
	case e.Inhibits():
		return "inhibits"
	}
	return "predicts"
}

// Inhibits reports whether the edge is in use, and known to make the effect less likely.
// Lift is measured just after the cause, so a trigger with a long delay may have a low one.
func (e Edge) Inhibits() bool { return e.Active && e.Measured && e.Lift < 1 && !e.Trigger }

// Of returns a model's graph without triggers, or nil if its family has none.
func Of(m model.Model) *Graph { return OfSnapshot(&families.Snapshot{Model: m}) }

// OfSnapshot returns the graph of a model file, or nil if its family has none.
func OfSnapshot(s *families.Snapshot) *Graph {
	source, vocabulary := s.Model.Graph(), s.Model.Domain().Vocabulary
	if source == nil {
		return nil
	}
	g := &Graph{Kind: source.Kind(), Tested: s.Triggers != nil}
	for effect := range vocabulary.Shown() {
		name, first := vocabulary.Name(effect), len(g.Edges)
		g.Types = append(g.Types, name)
		for _, e := range source.Causes(effect) {
			if e.Cause < vocabulary.Shown() {
				g.Edges = append(g.Edges, Edge{
					Cause: vocabulary.Name(e.Cause), Effect: name,
					Theta: e.Theta, Active: e.Active, Lift: e.Lift, Gain: e.Gain, Measured: e.Measured,
				})
			}
		}
		for _, t := range s.Triggers.Into(effect) {
			cause := vocabulary.Name(t.Cause)
			at := slices.IndexFunc(g.Edges[first:], func(e Edge) bool { return e.Cause == cause })
			if at < 0 {
				at, g.Edges = len(g.Edges)-first, append(g.Edges, Edge{Cause: cause, Effect: name, Theta: source.ThetaOf(t.Cause, effect)})
			}
			e := &g.Edges[first+at]
			e.Trigger, e.Offspring, e.Delay = true, t.Offspring, t.Delay
		}
	}
	return g
}

// Strongest returns the active edges, those that matter most first: by gain
// where it is measured, and then by θ.
func (g *Graph) Strongest() []Edge {
	edges := slices.DeleteFunc(slices.Clone(g.Edges), func(e Edge) bool { return !e.Active })
	slices.SortFunc(edges, byStrength)
	return edges
}

// Ranked returns the triggers and the active edges: in order of relation, then of offspring, and then as Strongest.
func (g *Graph) Ranked() []Edge {
	edges := slices.DeleteFunc(slices.Clone(g.Edges), func(e Edge) bool { return e.Relation() == Unrelated })
	slices.SortFunc(edges, func(a, b Edge) int {
		return cmp.Or(cmp.Compare(g.rank(a), g.rank(b)), cmp.Compare(b.Offspring, a.Offspring), byStrength(a, b))
	})
	return edges
}

// rank is an edge's relation. Without triggers, what inhibits would lead, so all edges between types then rank alike.
func (g *Graph) rank(e Edge) Relation {
	if !g.Tested && e.Cause != e.Effect {
		return Triggers
	}
	return e.Relation()
}

func byStrength(a, b Edge) int {
	return cmp.Or(cmp.Compare(b.Gain, a.Gain), cmp.Compare(b.Theta, a.Theta), byName(a, b))
}

func byName(a, b Edge) int {
	return cmp.Or(cmp.Compare(a.Cause, b.Cause), cmp.Compare(a.Effect, b.Effect))
}

// Meaning says what the graph's θ measures.
func (g *Graph) Meaning() string {
	if g.Kind == model.Offspring {
		return "θ is the number of effects that the model expects one cause to bring directly."
	}
	return "θ is the probability that the model looks at the cause to predict the effect."
}

// Measure is the short name of what the graph's θ measures.
func (g *Graph) Measure() string {
	if g.Kind == model.Offspring {
		return "θ (effects)"
	}
	return "θ"
}

// Caveats says what the graph is not.
func (g *Graph) Caveats() []string {
	if g.Tested {
		return []string{TriggerCaveat, Caveat}
	}
	return []string{Caveat}
}

func (g *Graph) note() string { return g.Meaning() + " " + strings.Join(g.Caveats(), " ") }

// Formats returns the names that Write accepts.
func Formats() []string { return []string{"table", "csv", "json", "dot", "svg"} }

// Write writes the graph in one of Formats. CSV and JSON hold every edge, and
// DOT every trigger and active edge; the table and the drawing keep to what a person can read.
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
