package main

import (
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"

	"github.com/nextwhen/nextwhen/internal/chart"
	"github.com/nextwhen/nextwhen/internal/graph"
	"github.com/nextwhen/nextwhen/model"
)

// plots writes one study's drawings, and gathers their errors.
type plots struct {
	folder, prefix string
	err            error
}

func (p *plots) write(name, svg string) {
	p.err = errors.Join(p.err, os.WriteFile(filepath.Join(p.folder, p.prefix+"-"+name+".svg"), []byte(svg), 0o666))
}

func (p *plots) draw(name string, c chart.Chart) {
	c.Width, c.Height = 320, 280
	svg, err := c.SVG()
	p.err = errors.Join(p.err, err)
	p.write(name, svg)
}

func (p *plots) sweep(sweep []*variant, plain *variant) {
	var gains []float64
	for _, v := range sweep {
		gains = append(gains, v.scores.LogLikelihood-plain.scores.LogLikelihood)
	}
	p.draw("rho", chart.Chart{
		Title: p.prefix, X: chart.Axis{Label: "ρ"}, Y: chart.Axis{Label: "Test log-likelihood gained by the graph", From: -0.01, To: 0.01},
		Series: []chart.Series{
			{X: rhos, Y: gains, Line: true, Dots: true},
			{X: rhos, Y: make([]float64, len(rhos)), Line: true},
		},
	})
}

// heatMaps draws θ, and one graph drawn from Bernoulli(θ).
func (p *plots) heatMaps(m model.Model, seed uint64) {
	g, random := graph.Of(m), rand.New(rand.NewPCG(seed, 0))
	for i := range g.Edges {
		g.Edges[i].Active = false // active edges would put the two maps' types in different orders
	}
	p.write("theta", g.HeatMap())
	for i, e := range g.Edges {
		g.Edges[i].Theta = math.Floor(e.Theta + random.Float64())
	}
	p.write("sampled", g.HeatMap())
}

// intensityQuantiles draws, for each type, the percentiles of estimated intensities against the true ones.
func (p *plots) intensityQuantiles(t *truth, variants ...*variant) {
	for u, name := range t.data.Types.Names() {
		c := chart.Chart{
			Title: "Type " + name, Diagonal: true,
			X: chart.Axis{Label: "Percentiles of the true intensity"}, Y: chart.Axis{Label: "Percentiles of the estimate"},
		}
		for _, v := range variants {
			want, got := t.atEvents(v.model, u)
			c.Series = append(c.Series, chart.Series{Name: v.name, X: percentiles(want), Y: percentiles(got), Line: true})
		}
		p.draw("qq-"+name, c)
	}
}

func percentiles(values []float64) (cuts []float64) {
	slices.Sort(values)
	for percent := 1; percent < 100; percent++ {
		cuts = append(cuts, values[len(values)*percent/100])
	}
	return cuts
}
