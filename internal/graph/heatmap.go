package graph

import (
	"fmt"
	"math"
	"slices"

	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/model"
)

// heatMapTypes is the most rows whose labels can still be read.
const heatMapTypes = 80

// HeatMap returns an SVG element with a cell for each cause and effect.
func (g *Graph) HeatMap() string { return g.drawHeatMap(false).svg(heatMapTitle) }

// SmallHeatMap is HeatMap for a phone: its cells shrink to fit, as far as the labels allow.
func (g *Graph) SmallHeatMap() string { return g.drawHeatMap(true).svg(heatMapTitle) }

const heatMapTitle = "Heat map of causes and effects"

func (g *Graph) drawHeatMap(small bool) *canvas {
	names := chain(g.choose(heatMapTypes), g.Between())
	at, count, labels := positions(names), float64(len(names)), newLabels(names)
	start, grid := math.Ceil(labels.widest())+2*margin+lineHeight, 460.0
	if small {
		grid = phoneWidth - start
	}
	cell := min(44, max(13, math.Floor(grid/count)))
	c := &canvas{width: max(phoneWidth, start+cell*count+margin), height: start + cell*count + margin, narrow: true}

	middle := start + cell*count/2
	c.add(`<text x="%.0f" y="%d" text-anchor="middle" font-weight="600">effect (later)</text>`, middle, lineHeight)
	c.add(`<text transform="translate(%d %.0f) rotate(-90)" text-anchor="middle" font-weight="600">cause (earlier)</text>`, lineHeight, middle)
	c.add(`<rect x="%.0f" y="%.0[1]f" width="%.0f" height="%.0[2]f" fill="%s"/>`, start, cell*count, emptyColor)
	for i, name := range names {
		centre := start + cell*(float64(i)+0.5)
		c.add(`<text x="%.0f" y="%.1f" text-anchor="end" dy=".35em">%s</text>`, start-6, centre, labels.markup(name))
		c.add(`<text transform="translate(%.1f %.0f) rotate(-90)" dy=".35em">%s</text>`, centre, start-6, labels.markup(name))
	}

	edges := among(g.Edges, at)
	shade, scale := g.shading(edges)
	for _, e := range edges {
		x, y, depth := start+cell*float64(at[e.Effect]), start+cell*float64(at[e.Cause]), shade(e.Theta)
		c.add(`<rect x="%.1f" y="%.1f" width="%.0f" height="%.0[3]f" fill="%s" fill-opacity="%.2f">%s</rect>`, x+0.5, y+0.5, cell-1, color(e), depth, g.tooltip(e))
		if e.Trigger {
			c.add(`<rect x="%.1f" y="%.1f" width="%.0f" height="%.0[3]f" fill="none" stroke="%s" stroke-width="2" pointer-events="none"/>`, x+1.5, y+1.5, cell-3, inkColor)
		}
		if cell >= 34 && e.Active && e.Theta >= 0.005 {
			ink := inkColor
			if depth > 0.7 {
				ink = "#fff"
			}
			c.add(`<text x="%.1f" y="%.1f" text-anchor="middle" dy=".35em" fill="%s" pointer-events="none">%.2f</text>`, x+cell/2, y+cell/2, ink, e.Theta)
		}
	}
	c.caption(scale, g.Meaning())
	if g.Tested {
		c.caption("A framed cell is a trigger.")
	}
	if slices.ContainsFunc(edges, Edge.Inhibits) {
		c.caption("Orange is a cause that lowers the effect's rate.")
	}
	if len(names) < len(g.Types) {
		c.caption(fmt.Sprintf("Shown: the %d types with the strongest edges, of %s.", len(names), display.Count(len(g.Types))))
	}
	return c
}

// shading returns the opacity of each θ, and the words for that scale.
func (g *Graph) shading(edges []Edge) (shade func(theta float64) float64, scale string) {
	if g.Kind != model.Offspring {
		return func(theta float64) float64 { return theta }, "Darker is a higher θ, from 0 to 1."
	}
	// Offspring spans decades, and repeats can dwarf the rest: a root and a cap keep weak edges visible.
	most, between := math.SmallestNonzeroFloat64, 0.0
	for _, e := range edges {
		if most = max(most, e.Theta); e.Cause != e.Effect {
			between = max(between, e.Theta)
		}
	}
	if between > 0 {
		most = min(most, 3*between)
	}
	shade = func(theta float64) float64 { return math.Sqrt(min(1, theta/most)) }
	return shade, fmt.Sprintf("Darker is a higher θ, on a square-root scale; the darkest is %.2g or more.", most)
}
