package graph

import (
	"fmt"
	"math"
	"math/cmplx"
	"slices"

	"github.com/nextwhen/nextwhen/internal/display"
)

// More types or arrows than these make a tangle.
const (
	ringTypes  = 80
	ringArrows = 100
	// Up to uprightTypes, labels have room to stay horizontal.
	uprightTypes = 24
	nodeRadius   = 5
)

// Nodes returns an SVG element with the types on a ring, and an arrow from each cause to its effect.
func (g *Graph) Nodes() string { return g.NodesLike(g) }

// NodesLike is Nodes with the types in the order that suits another graph, so that the two can be compared.
func (g *Graph) NodesLike(other *Graph) string { return g.drawRing(other).svg(nodesTitle) }

// ColumnLike is NodesLike for a phone: the types stand in a column, and the arrows arch beside it.
func (g *Graph) ColumnLike(other *Graph) string { return g.drawColumn(other).svg(nodesTitle) }

const nodesTitle = "Arrows from causes to effects"

// layout says where a drawing's parts go. Points are complex numbers here, so that turning is multiplying.
type layout struct {
	place func(position int) complex128
	// bend returns the control point of an arrow's curve.
	bend  func(from, to complex128) complex128
	label func(name string, position int)
}

func (g *Graph) drawRing(like *Graph) *canvas {
	names := g.Types
	if len(names) > ringTypes {
		names = g.choose(ringTypes / 2)
	}
	count, upright, labels := float64(len(names)), len(names) <= uprightTypes, newLabels(names)
	radius, room := max(150, min(11*count, 240), 3.6*count), labels.widest()+3*margin
	centre := complex(radius+room, radius+room)
	if upright {
		centre = complex(radius+room, radius+4*margin)
	}
	c := &canvas{width: 2 * real(centre), height: 2 * imag(centre)}
	outward := func(position int) complex128 { return cmplx.Rect(1, math.Pi+2*math.Pi*float64(position)/count) }
	place := func(position int) complex128 { return centre + outward(position)*complex(radius, 0) }
	return g.drawNodes(c, chain(names, like.Between()), layout{
		place: place,
		// The curve bends inward, and to one side, which parts it from the opposite edge.
		bend: func(from, to complex128) complex128 {
			middle, inward := (from+to)/2, min(0.6, 0.15+0.15*math.Pow(cmplx.Abs(to-from)/radius, 2))
			return middle + (centre-middle)*complex(inward, 0) + (to-from)*0.08i
		},
		label: func(name string, position int) {
			drawLabel(c, labels.markup(name), place(position), outward(position), upright)
		},
	})
}

func (g *Graph) drawColumn(like *Graph) *canvas {
	const width, row = phoneWidth, 32
	names := g.choose(uprightTypes)
	c := &canvas{width: width, height: row*float64(len(names)) + margin, narrow: true}
	labels := newLabels(names)
	left := min(0.6*width, max(0.3*width, width-labels.widest()-margin))
	place := func(position int) complex128 { return complex(left, row*(float64(position)+0.5)) }
	return g.drawNodes(c, chain(names, like.Between()), layout{
		place: place,
		// Longer arrows arch further. Those that run down arch less, which parts them from the opposite edge.
		bend: func(from, to complex128) complex128 {
			reach := 2 * left * math.Pow(cmplx.Abs(to-from)/c.height, 0.6)
			if imag(to) > imag(from) {
				reach *= 0.75
			}
			return (from+to)/2 - complex(reach, 0)
		},
		label: func(name string, position int) { drawLabel(c, labels.markup(name), place(position), 1, true) },
	})
}

func (g *Graph) drawNodes(c *canvas, names []string, l layout) *canvas {
	all, at := g.Between(), positions(names)
	edges, strongest := arrows(among(all, at), len(names)), Edge{}
	for _, e := range edges {
		strongest.Theta, strongest.Gain, strongest.Offspring = max(strongest.Theta, e.Theta), max(strongest.Gain, e.Gain), max(strongest.Offspring, e.Offspring)
	}
	for _, e := range slices.Backward(edges) {
		from, to := l.place(at[e.Cause]), l.place(at[e.Effect])
		g.drawArrow(c, e, from, l.bend(from, to), to, weight(e, strongest), min(1, 0.3+18/float64(len(names))))
	}
	byEnds := g.byEnds()
	for i, name := range names {
		fill := "#fff"
		if byEnds[ends{name, name}].Relation() == Itself {
			fill = inkColor
		}
		c.add(`<circle cx="%.1f" cy="%.1f" r="%d" fill="%s" stroke="%s" stroke-width="1.5"/>`, real(l.place(i)), imag(l.place(i)), nodeRadius, fill, inkColor)
		l.label(name, i)
	}

	c.caption("An arrow runs from cause to effect: the thicker, the more it matters.", "A filled dot is a type that depends on its own past.")
	if g.Tested {
		c.caption("Blue triggers the effect, dashed orange inhibits it, and grey only helps to predict it.")
	} else if slices.ContainsFunc(edges, Edge.Inhibits) {
		c.caption("Blue raises the effect's rate, and dashed orange lowers it.")
	}
	if len(edges) < len(all) || len(names) < len(g.Types) {
		c.caption(fmt.Sprintf("Shown: %d of %s and their strongest causes, %d of %s.", len(names), display.Counted(len(g.Types), "type"), len(edges), display.Counted(len(all), "edge")))
	}
	return c
}

// arrows chooses the edges to draw among some types. Triggers come first, and other edges get what room they leave.
func arrows(ranked []Edge, types int) []Edge {
	room, others := min(ringArrows, 30+types), slices.DeleteFunc(slices.Clone(ranked), func(e Edge) bool { return e.Trigger })
	triggers := thin(ranked[:len(ranked)-len(others)], room)
	slices.SortFunc(others, byStrength)
	return slices.Concat(triggers, thin(others, room-len(triggers)))
}

// weight is an edge's importance, from 0 to 1, given the greatest of each figure.
func weight(e, strongest Edge) float64 {
	if e.Trigger {
		return math.Sqrt(e.Offspring / max(strongest.Offspring, math.SmallestNonzeroFloat64))
	}
	if strongest.Offspring > 0 {
		return 0.1 // beside triggers
	}
	if strongest.Gain > 0 {
		return math.Sqrt(max(0, e.Gain) / strongest.Gain)
	}
	return math.Sqrt(min(1, e.Theta/max(strongest.Theta, math.SmallestNonzeroFloat64)))
}

func (g *Graph) drawArrow(c *canvas, e Edge, from, control, to complex128, weight, size float64) {
	leaving, arriving := unit(control-from), unit(to-control)
	width := 0.8 + 3.2*weight*size
	head := complex(6*size+1.6*width, 0)
	tail, tip := from+leaving*(nodeRadius+1), to-arriving*(nodeRadius+2)
	neck := tip - arriving*head
	dashes := ""
	if e.Inhibits() {
		dashes = ` stroke-dasharray="6 3"`
	}
	c.add(`<g opacity="%.2f">%s<path d="M%s Q%s %s" fill="none" stroke="%s" stroke-width="%.1f"%s/><path d="M%s L%s %s Z" fill="%[6]s"/></g>`,
		0.35+0.6*weight, g.tooltip(e), xy(tail), xy(control), xy(neck), g.arrowColor(e), width, dashes,
		xy(tip), xy(neck+arriving*head*0.45i), xy(neck-arriving*head*0.45i))
}

func drawLabel(c *canvas, markup string, node, outward complex128, upright bool) {
	at, anchor, degrees := node+outward*(nodeRadius+7), "start", cmplx.Phase(outward)*180/math.Pi
	if real(outward) < 0 {
		anchor, degrees = "end", degrees+180
	}
	if upright {
		degrees = 0
		// Near the poles neighbours sit side by side, so labels rise the more, the nearer they are.
		at += complex(0, 14*math.Pow(imag(outward), 31))
		if math.Abs(real(outward)) < 0.01 {
			anchor = "middle"
		}
	}
	c.add(`<text transform="translate(%s) rotate(%.1f)" text-anchor="%s" dy=".35em">%s</text>`, xy(at), degrees, anchor, markup)
}

func unit(z complex128) complex128 { return z / complex(cmplx.Abs(z), 0) }

func xy(z complex128) string { return fmt.Sprintf("%.1f %.1f", real(z), imag(z)) }
