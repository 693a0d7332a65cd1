package graph

import (
	"fmt"
	"html"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/nextwhen/nextwhen/internal/display"
)

// Blue and orange stay apart under every common colour blindness.
const (
	excitingColor   = "#1f5fa8"
	inhibitingColor = "#d9660b"
	inkColor        = "#1d2430"
	faintColor      = "#5d6675"
	mutedColor      = "#9aa3b1"
	emptyColor      = "#f1f3f6"

	fontSize   = 12
	lineHeight = 18
	labelLimit = 30
	margin     = 12
)

// canvas gathers the elements of one drawing.
type canvas struct {
	body          strings.Builder
	width, height float64
}

// add appends markup. Users' text must come through label or tooltip.
func (c *canvas) add(format string, args ...any) { fmt.Fprintf(&c.body, format+"\n", args...) }

// caption adds lines of our own text under what is drawn so far.
func (c *canvas) caption(lines ...string) {
	for _, line := range lines {
		c.height += lineHeight
		c.width = max(c.width, textWidth(line)*0.85+2*margin) // prose is narrower than the worst label
		c.add(`<text x="%d" y="%.0f" fill="%s">%s</text>`, margin, c.height-6, faintColor, html.EscapeString(line))
	}
}

func (c *canvas) svg(title string) string {
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" role="img" aria-label="%s" width="%.0f" height="%.0f" viewBox="0 0 %.0[2]f %.0[3]f" font-family="system-ui, sans-serif" font-size="%d" fill="%s">
<rect width="100%%" height="100%%" fill="#fff"/>
%s</svg>
`, title, c.width, c.height, fontSize, inkColor, &c.body)
}

// poster is the node graph beside the heat map, as one file.
func (g *Graph) poster() string {
	var c canvas
	for _, part := range []*canvas{g.drawNodes(g), g.drawHeatMap()} {
		c.add(`<g transform="translate(%.0f 0)">%s</g>`, c.width, &part.body)
		c.width, c.height = c.width+part.width+margin, max(c.height, part.height+margin)
	}
	c.caption(g.Caveats()...)
	return c.svg("The dependence between event types")
}

func label(name string) string { return html.EscapeString(display.Short(name, labelLimit)) }

// textWidth estimates generously, since the viewer chooses the font.
func textWidth(text string) float64 { return 0.62 * fontSize * float64(uniseg.StringWidth(text)) }

func widestLabel(names []string) (widest float64) {
	for _, name := range names {
		widest = max(widest, textWidth(display.Short(name, labelLimit)))
	}
	return widest
}

func (g *Graph) tooltip(e Edge) string {
	text := fmt.Sprintf("%s → %s: %s %.3f", display.Text(e.Cause), display.Text(e.Effect), g.Measure(), e.Theta)
	if e.Measured {
		text += fmt.Sprintf(", lift %s, gain %.4f", factor(e.Lift), e.Gain)
	}
	if e.Trigger {
		text += "; a trigger, of " + brings(e)
	}
	return "<title>" + html.EscapeString(text) + "</title>"
}

// brings says what a trigger brings, and when.
func brings(e Edge) string {
	return fmt.Sprintf("%.2g after %s", e.Offspring, display.Seconds(e.Delay))
}

// arrowColor sets triggers apart from edges that only help to predict.
func (g *Graph) arrowColor(e Edge) string {
	if g.Tested && e.Relation() == Predicts {
		return mutedColor
	}
	return color(e)
}

func color(e Edge) string {
	if e.Inhibits() {
		return inhibitingColor
	}
	return excitingColor
}
