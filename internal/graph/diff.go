package graph

import (
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/nextwhen/nextwhen/internal/display"
)

// Changes are the edges that opened and closed between two versions.
type Changes struct {
	From   int      `json:"from"`
	To     int      `json:"to"`
	Opened []Change `json:"opened"`
	Closed []Change `json:"closed"`
	// Kept counts the edges that are active in both.
	Kept int `json:"kept"`
	// measures names θ in each version: they differ if the family changed.
	measures [2]string
}

// Change is one edge's θ in both versions, which is 0 where a version lacks it.
type Change struct {
	Cause  string  `json:"cause"`
	Effect string  `json:"effect"`
	Before float64 `json:"before"`
	After  float64 `json:"after"`
}

// Diff compares the active edges of two graphs.
func Diff(before, after *Graph) *Changes {
	c := &Changes{
		From: before.Version, To: after.Version, Opened: []Change{}, Closed: []Change{},
		measures: [2]string{before.Measure(), after.Measure()},
	}
	was, is := before.byEnds(), after.byEnds()
	for _, e := range after.Strongest() {
		if old := was[e.ends()]; old.Active {
			c.Kept++
		} else {
			c.Opened = append(c.Opened, Change{Cause: e.Cause, Effect: e.Effect, Before: old.Theta, After: e.Theta})
		}
	}
	for _, e := range before.Strongest() {
		if now := is[e.ends()]; !now.Active {
			c.Closed = append(c.Closed, Change{Cause: e.Cause, Effect: e.Effect, Before: e.Theta, After: now.Theta})
		}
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
		return csv.NewWriter(w).WriteAll(slices.Concat(header, c.rows(display.Cell, decimal)))
	case "table":
		if rows := c.rows(display.Text, func(x float64) string { return fmt.Sprintf("%.3f", x) }); len(rows) > 0 {
			header := [][]string{{"change", "cause", "effect", c.measures[0] + " before", c.measures[1] + " after"}}
			if err := display.Table(w, slices.Concat(header, rows, [][]string{nil})); err != nil {
				return err
			}
		}
		_, err := fmt.Fprintf(w, "Edges: %d opened, %d closed, %d stayed open.\n%s\n", len(c.Opened), len(c.Closed), c.Kept, Caveat)
		return err
	}
	return fmt.Errorf("changes cannot be written as %q: choose from %s", format, strings.Join(DiffFormats(), ", "))
}

func (c *Changes) rows(name func(string) string, number func(float64) string) (rows [][]string) {
	add := func(what string, changes []Change) {
		for _, e := range changes {
			rows = append(rows, []string{what, name(e.Cause), name(e.Effect), number(e.Before), number(e.After)})
		}
	}
	add("opened", c.Opened)
	add("closed", c.Closed)
	return rows
}
