package bilevel

import (
	"math"

	"github.com/nextwhen/nextwhen/internal/model/kernel"
)

// lowerStep records ψ_{k+1} = ψ_k − η∘∇f(ψ_k, G_k). Adam is differentiated as
// plain descent, with its step sizes η frozen.
type lowerStep struct {
	weights, sizes []float32
	draw           draw
}

// probe is the length, in weight space, of the step of a central difference:
// long enough for float32, and short beside the curvature.
const probe = 0.02

// hypergradient holds the scratch memory of unrolling.
type hypergradient struct {
	engine        *engine
	total, side   gradient
	along, probed []float32
}

func newHypergradient(e *engine) *hypergradient {
	return &hypergradient{
		engine: e, total: e.newGradient(true), side: e.newGradient(true),
		along: kernel.Alloc(e.size), probed: kernel.Alloc(e.size),
	}
}

// of returns dF/dG, for the upper loss F at the weights that a trail of lower
// steps, oldest first, led to. With p = ∇_ψF and q = ∇_GF, going back:
//
//	q −= (∂²f/∂G∂ψ)·(η∘p),  p −= (∂²f/∂ψ²)·(η∘p)
//
// Both products come from one central difference of ∇f along η∘p.
func (h *hypergradient) of(weights []float32, upper *draw, trail []lowerStep) ([]float32, error) {
	if err := h.engine.differentiate(&h.total, weights, upper); err != nil {
		return nil, err
	}
	p, q := h.total.weights, h.total.mask
	for k := len(trail) - 1; k >= 0; k-- {
		step, along := &trail[k], kernel.Repeat(h.along)
		kernel.Mul(along, kernel.Repeat(step.sizes), kernel.Repeat(p), 1, len(p))
		var squares [1]float32
		kernel.Dots(squares[:], along, along, len(p))
		if squares[0] == 0 {
			break
		}
		epsilon := float32(probe / math.Sqrt(float64(squares[0])))
		for _, sign := range []float32{1, -1} {
			copy(h.probed, step.weights)
			kernel.AddScaled(h.probed, sign*epsilon, h.along)
			if err := h.engine.differentiate(&h.side, h.probed, &step.draw); err != nil {
				return nil, err
			}
			kernel.AddScaled(p, -sign/(2*epsilon), h.side.weights)
			kernel.AddScaled(q, -sign/(2*epsilon), h.side.mask)
		}
	}
	return q, nil
}
