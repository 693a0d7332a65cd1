package bilevel

import (
	"slices"

	"github.com/nextwhen/nextwhen/model"
)

// Probe gives tests the losses and gradients that training uses.
type Probe struct{ engine *engine }

func NewProbe(problem Problem) (*Probe, error) {
	e, err := newEngine(problem, 2)
	return &Probe{e}, err
}

// A mask need not be binary here, so that it can be differentiated.
func fixedDraw(samples []*model.Sample, mask []float32, dropout bool) *draw {
	return &draw{samples: samples, theta: mask, fixed: true, seed: 7, dropout: dropout}
}

// Loss runs the forward passes alone, as serving does.
func (p *Probe) Loss(samples []*model.Sample, weights, mask []float32, dropout bool) float64 {
	return p.engine.loss(weights, fixedDraw(samples, mask, dropout))
}

// Gradient runs the Gorgonia graph.
func (p *Probe) Gradient(samples []*model.Sample, weights, mask []float32, dropout bool) (dWeights, dMask []float32, err error) {
	g := p.engine.newGradient(true)
	err = p.engine.differentiate(&g, weights, fixedDraw(samples, mask, dropout))
	return g.weights, g.mask, err
}

// Hypergradient differentiates the upper loss at the last of some weights, each
// of which came from the one before by a step of the given size on a lower batch.
func (p *Probe) Hypergradient(lower [][]*model.Sample, upper []*model.Sample, path [][]float32, mask []float32, size float32) ([]float32, error) {
	var trail []lowerStep
	for k, samples := range lower {
		trail = append(trail, lowerStep{weights: path[k], sizes: slices.Repeat([]float32{size}, len(path[k])), draw: *fixedDraw(samples, mask, true)})
	}
	return newHypergradient(p.engine).of(path[len(path)-1], fixedDraw(upper, mask, false), trail)
}
