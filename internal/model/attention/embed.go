package attention

import (
	"github.com/nextwhen/nextwhen/internal/model/fused"
	"github.com/nextwhen/nextwhen/internal/model/kernel"
)

// embed gives each token its vector. The sum is over the older events that share it, and fills its second half:
//
//	x_j = ramp(E[type] + P[lag] + C[earlier] + A·hat(age) + R·hat(gap before) + S·hat(recurrence) + amounts + Σ (P′[lag] + A′[age]))
type embed struct {
	*batch
	slope, zeros []float32
	// added holds what each older event adds.
	added kernel.Matrix
}

func newEmbed(b *batch) *embed {
	return &embed{batch: b, slope: kernel.Alloc(b.maxTokens * width), zeros: kernel.Alloc(b.maxTokens * width), added: kernel.NewMatrix(cap(b.owners), headWidth)}
}

func (s *embed) Shape() fused.Shape {
	return fused.Shape{Name: "embed", Weights: s.embedSize, Out: len(s.slope)}
}

// wide views values as rows of a token's width.
func wide(values []float32) kernel.Matrix { return kernel.Matrix{Data: values, Stride: width} }

func (s *embed) Forward(x *fused.Values) {
	out := x.Out[:len(s.tokens)*width]
	kernel.Gather(wide(out), wide(x.Weights), s.terms[:len(s.tokens)*s.perToken], s.perToken, width)
	if len(s.owners) > 0 {
		kernel.Gather(s.added, s.older.In(x.Weights), s.olderTerms[:2*len(s.owners)], 2, headWidth)
		kernel.Scatter(wide(out).At(0, width-headWidth), s.added, s.owners, 1, headWidth)
	}
	kernel.Ramp(out, s.kept(s.slope, out), out, s.zeros, s.zeros)
}

func (s *embed) Backward(_, dx *fused.Values) {
	dOut := wide(dx.Out)
	kernel.Mul(dOut, dOut, wide(s.slope), len(s.tokens), width)
	kernel.Scatter(wide(dx.Weights), dOut, s.terms[:len(s.tokens)*s.perToken], s.perToken, width)
	if len(s.owners) > 0 {
		kernel.Gather(s.added, dOut.At(0, width-headWidth), s.owners, 1, headWidth)
		kernel.Scatter(s.older.In(dx.Weights), s.added, s.olderTerms[:2*len(s.owners)], 2, headWidth)
	}
}
