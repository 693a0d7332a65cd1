package graph

import (
	"fmt"
	"html"
	"slices"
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
	phoneWidth = 330
)

// canvas gathers the elements of one drawing.
type canvas struct {
	body          strings.Builder
	width, height float64
	// narrow makes captions wrap, where they would widen the drawing.
	narrow bool
}

// add appends markup. Users' text must come through labels or tooltip.
func (c *canvas) add(format string, args ...any) { fmt.Fprintf(&c.body, format+"\n", args...) }

// caption adds lines of our own text under what is drawn so far.
func (c *canvas) caption(lines ...string) {
	needs := func(line string) float64 { return textWidth(line)*0.85 + 2*margin } // prose is narrower than the worst label
	for _, rest := range lines {
		for rest != "" {
			line := rest
			for c.narrow && needs(line) > c.width && strings.Contains(line, " ") {
				line = line[:strings.LastIndex(line, " ")]
			}
			c.height, c.width, rest = c.height+lineHeight, max(c.width, needs(line)), strings.TrimSpace(rest[len(line):])
			c.add(`<text x="%d" y="%.0f" fill="%s">%s</text>`, margin, c.height-6, faintColor, html.EscapeString(line))
		}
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
	for _, part := range []*canvas{g.drawRing(g), g.drawHeatMap(false)} {
		c.add(`<g transform="translate(%.0f 0)">%s</g>`, c.width, &part.body)
		c.width, c.height = c.width+part.width+margin, max(c.height, part.height+margin)
	}
	c.caption(g.Caveats()...)
	return c.svg("The dependence between event types")
}

// labels holds what is written for each name.
type labels map[string]string

// newLabels shortens long names. They first lose the start that they all share, such as "com.example.", so that what differs is kept.
func newLabels(names []string) labels {
	long := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return len(name) <= labelLimit })
	shared := 0
	if len(long) > 1 {
		first, last := slices.Min(long), slices.Max(long)
		for i := 0; i+1 < len(first) && first[i] == last[i]; i++ {
			if strings.IndexByte("./:_- ", first[i]) >= 0 {
				shared = i + 1
			}
		}
	}
	l := labels{}
	for _, name := range names {
		if l[name] = display.Short(name, labelLimit); shared > 0 && len(name) > labelLimit {
			l[name] = display.Short("…"+name[shared:], labelLimit)
		}
	}
	return l
}

func (l labels) markup(name string) string { return html.EscapeString(l[name]) }

func (l labels) widest() (widest float64) {
	for _, text := range l {
		widest = max(widest, textWidth(text))
	}
	return widest
}

// textWidth estimates generously, since the viewer chooses the font.
func textWidth(text string) float64 { return 0.62 * fontSize * float64(uniseg.StringWidth(text)) }

func (g *Graph) tooltip(e Edge) string {
	text := fmt.Sprintf("%s → %s: %s %s", display.Text(e.Cause), display.Text(e.Effect), g.Measure(), fixed(e.Theta, 3))
	if e.Measured {
		text += fmt.Sprintf(", lift %s, gain %s", factor(e.Lift), fixed(e.Gain, 4))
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
