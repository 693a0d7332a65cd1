// Package chart draws lines and points as SVG, in one style for reports and studies.
package chart

import (
	"cmp"
	"image/color"
	"math"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/nextwhen/nextwhen/internal/display"
)

// Chart is a plot of some series.
type Chart struct {
	Title string
	X, Y  Axis
	// Diagonal draws the line y = x, on which perfect predictions lie.
	Diagonal bool
	Series   []Series
	// Width and Height are in points. 0 gives a small square.
	Width, Height float64
}

// Axis is one side of a chart. It grows to hold the data.
type Axis struct {
	Label string
	// From and To, if they differ, are shown even where there is no data.
	From, To float64
	// Hidden is for coordinates that mean nothing by themselves.
	Hidden bool
}

// Series is a set of points in one colour. One with a name is listed in the legend.
type Series struct {
	Name string
	X, Y []float64
	// Line joins the points, and Dots marks them.
	Line, Dots bool
	// Sizes, if not nil, gives each dot an area from 0 to 1.
	Sizes []float64
	// Labels, if not nil, are written beside the points. Empty ones are left out.
	Labels []string
}

// palette starts with colours that stay apart under common colour blindness.
var palette = []color.NRGBA{
	{0x1f, 0x5f, 0xa8, 0xff}, {0xd9, 0x66, 0x0b, 0xff}, {0x00, 0x9e, 0x73, 0xff}, {0xcc, 0x79, 0xa7, 0xff},
	{0x56, 0xb4, 0xe9, 0xff}, {0xb8, 0x96, 0x00, 0xff}, {0x6a, 0x3d, 0x9a, 0xff}, {0x8c, 0x56, 0x4b, 0xff},
	{0xc0, 0x26, 0x2d, 0xff}, {0x55, 0x55, 0x55, 0xff},
}

// Color returns the colour of the series at a position. Colours repeat after ten.
func Color(series int) color.NRGBA { return palette[series%len(palette)] }

func sans(size vg.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
}

// SVG returns the chart as one element, fit for a page or a file. It fails on a value that is not finite.
func (c Chart) SVG() (string, error) {
	p := plot.New()
	p.Title.Text, p.Title.TextStyle.Font, p.Legend.TextStyle.Font = c.Title, sans(11), sans(9)
	p.Legend.Top, p.Legend.Left, p.Legend.ThumbnailWidth, p.Legend.Padding = true, true, 14, 3
	if !c.X.Hidden {
		grid := plotter.NewGrid()
		grid.Vertical.Color, grid.Horizontal.Color = color.Gray{0xe8}, color.Gray{0xe8}
		p.Add(grid)
	}
	if c.Diagonal {
		diagonal := plotter.NewFunction(func(x float64) float64 { return x })
		diagonal.Color, diagonal.Dashes = color.Gray{0x80}, []vg.Length{4, 3}
		p.Add(diagonal)
	}
	for i, s := range c.Series {
		if err := s.addTo(p, Color(i)); err != nil {
			return "", err
		}
	}
	c.X.applyTo(&p.X)
	c.Y.applyTo(&p.Y)

	const side = 250
	canvas := vgsvg.New(vg.Length(cmp.Or(c.Width, side)), vg.Length(cmp.Or(c.Height, side)))
	p.Draw(draw.Crop(draw.New(canvas), 0, -6, 0, -4))
	var file strings.Builder
	if _, err := canvas.WriteTo(&file); err != nil {
		return "", err
	}
	_, element, _ := strings.Cut(file.String(), "<svg")
	// Few viewers have Liberation Sans, and Arial has the same widths.
	return "<svg" + strings.ReplaceAll(element, "font-family:Liberation Sans", "font-family:Liberation Sans,Arial,sans-serif"), nil
}

func (a Axis) applyTo(axis *plot.Axis) {
	axis.Label.Text, axis.Label.TextStyle.Font, axis.Tick.Label.Font = a.Label, sans(10), sans(9)
	if a.From != a.To {
		axis.Min, axis.Max = min(axis.Min, a.From), max(axis.Max, a.To)
	}
	if a.Hidden {
		axis.Width, axis.Tick.Length, axis.Tick.Marker = 0, 0, plot.ConstantTicks{}
	}
}

func (s Series) addTo(p *plot.Plot, ink color.NRGBA) error {
	if len(s.X) == 0 {
		return nil
	}
	points := make(plotter.XYs, len(s.X))
	for i := range points {
		points[i] = plotter.XY{X: s.X[i], Y: s.Y[i]}
	}
	line, dots, err := plotter.NewLinePoints(points)
	if err != nil {
		return err
	}
	line.Color, line.Width = ink, 1.2
	dots.GlyphStyle = draw.GlyphStyle{Color: ink, Radius: 2.2, Shape: draw.CircleGlyph{}}
	if s.Sizes != nil {
		ink.A = 0xb0
		dots.GlyphStyleFunc = func(i int) draw.GlyphStyle {
			return draw.GlyphStyle{Color: ink, Radius: vg.Length(1.5 + 5*math.Sqrt(s.Sizes[i])), Shape: draw.CircleGlyph{}}
		}
	}
	var key []plot.Thumbnailer
	if s.Line {
		p.Add(line)
		key = append(key, line)
	}
	if s.Dots {
		p.Add(dots)
		key = append(key, dots)
	}
	if s.Name != "" {
		p.Legend.Add(display.Text(s.Name), key...)
	}
	return s.addLabels(p, points)
}

func (s Series) addLabels(p *plot.Plot, points plotter.XYs) error {
	var labelled plotter.XYLabels
	for i, label := range s.Labels {
		if label != "" {
			labelled.XYs, labelled.Labels = append(labelled.XYs, points[i]), append(labelled.Labels, display.Short(label, 24))
		}
	}
	if labelled.Len() == 0 {
		return nil
	}
	labels, err := plotter.NewLabels(labelled)
	if err != nil {
		return err
	}
	labels.Offset = vg.Point{X: 6, Y: -3}
	for i := range labels.TextStyle {
		labels.TextStyle[i].Font = sans(9)
	}
	p.Add(labels)
	return nil
}
