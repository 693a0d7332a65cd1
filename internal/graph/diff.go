package graph

import (
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/nextwhen/nextwhen/internal/display"
)

// Changes are the edges that opened and closed between two versions, and the triggers that came and went.
type Changes struct {
	From   int      `json:"from"`
	To     int      `json:"to"`
	Opened []Change `json:"opened"`
	Closed []Change `json:"closed"`
	// Kept counts the edges that are active in both.
	Kept int `json:"kept"`
	// Triggers is nil unless both versions were tested for them.
	Triggers *TriggerChanges `json:"triggers,omitempty"`
	// measures names θ in each version: they differ if the family changed.
	measures [2]string
}

// TriggerChanges are the triggers that only one of two versions has. Their figures are offspring.
type TriggerChanges struct {
	Gained []Change `json:"gained"`
	Lost   []Change `json:"lost"`
	Kept   int      `json:"kept"`
}

// Change is one edge's figure in both versions, which is 0 where a version lacks it.
type Change struct {
	Cause  string  `json:"cause"`
	Effect string  `json:"effect"`
	Before float64 `json:"before"`
	After  float64 `json:"after"`
}

// Diff compares the active edges of two graphs, and their triggers.
func Diff(before, after *Graph) *Changes {
	c := &Changes{From: before.Version, To: after.Version, measures: [2]string{before.Measure(), after.Measure()}}
	was, is := before.byEnds(), after.byEnds()
	// compare returns those of some edges that hold in one version and not in the other.
	compare := func(edges []Edge, other map[ends]Edge, figure func(Edge) (float64, bool)) (changes []Change, kept int) {
		changes = []Change{}
		for _, e := range edges {
			if _, holds := figure(e); !holds {
				continue
			}
			if _, holds := figure(other[e.ends()]); holds {
				kept++
				continue
			}
			change := Change{Cause: e.Cause, Effect: e.Effect}
			change.Before, _ = figure(was[e.ends()])
			change.After, _ = figure(is[e.ends()])
			changes = append(changes, change)
		}
		return changes, kept
	}
	theta := func(e Edge) (float64, bool) { return e.Theta, e.Active }
	c.Opened, c.Kept = compare(after.Strongest(), was, theta)
	c.Closed, _ = compare(before.Strongest(), is, theta)
	if before.Tested && after.Tested {
		offspring, t := func(e Edge) (float64, bool) { return e.Offspring, e.Trigger }, &TriggerChanges{}
		t.Gained, t.Kept = compare(after.Ranked(), was, offspring)
		t.Lost, _ = compare(before.Ranked(), is, offspring)
		c.Triggers = t
	}
	return c
}

type ends struct{ cause, effect string }

func (e Edge) ends() ends { return ends{e.Cause, e.Effect} }

func (g *Graph) byEnds() map[ends]Edge {
	edges := make(map[ends]Edge, len(g.Edges))
	for _, e := range g.Edges {
		edges[e.ends()] = e
	}
	return edges
}

// DiffFormats returns the names that the Write of Changes accepts.
func DiffFormats() []string { return []string{"table", "csv", "json"} }

// Write writes the changes in one of DiffFormats.
func (c *Changes) Write(w io.Writer, format string) error {
	switch format {
	case "json":
		return writeJSON(w, c)
	case "csv":
		header := [][]string{{"change", "cause", "effect", "before", "after"}}
		return csv.NewWriter(w).WriteAll(slices.Concat(header, c.edgeRows(display.Cell, decimal), c.Triggers.rows(display.Cell, decimal)))
	case "table":
		return c.writeTable(w)
	}
	return fmt.Errorf("changes cannot be written as %q: choose from %s", format, strings.Join(DiffFormats(), ", "))
}

func (c *Changes) writeTable(w io.Writer) error {
	var rows [][]string
	add := func(before, after string, changes [][]string) {
		if len(changes) > 0 {
			rows = slices.Concat(rows, [][]string{{"change", "cause", "effect", before + " before", after + " after"}}, changes, [][]string{nil})
		}
	}
	number := func(x float64) string { return fixed(x, 3) }
	add("offspring", "offspring", c.Triggers.rows(display.Text, number))
	add(c.measures[0], c.measures[1], c.edgeRows(display.Text, number))
	notes := fmt.Sprintf("Edges: %d opened, %d closed, %d stayed open.\n", len(c.Opened), len(c.Closed), c.Kept)
	if t := c.Triggers; t != nil {
		notes = fmt.Sprintf("Triggers: %d gained, %d lost, %d kept.\n%s%s\n", len(t.Gained), len(t.Lost), t.Kept, notes, TriggerCaveat)
	}
	if err := display.Table(w, rows); err != nil {
		return err
	}
	_, err := fmt.Fprintln(w, notes+Caveat)
	return err
}

func (c *Changes) edgeRows(name func(string) string, number func(float64) string) [][]string {
	return slices.Concat(changeRows("opened", c.Opened, name, number), changeRows("closed", c.Closed, name, number))
}

func (t *TriggerChanges) rows(name func(string) string, number func(float64) string) [][]string {
	if t == nil {
		return nil
	}
	return slices.Concat(changeRows("trigger_gained", t.Gained, name, number), changeRows("trigger_lost", t.Lost, name, number))
}

func changeRows(what string, changes []Change, name func(string) string, number func(float64) string) (rows [][]string) {
	for _, e := range changes {
		rows = append(rows, []string{what, name(e.Cause), name(e.Effect), number(e.Before), number(e.After)})
	}
	return rows
}
