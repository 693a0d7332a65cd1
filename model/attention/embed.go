package attention

import (
	"slices"

	"github.com/nextwhen/nextwhen/model/internal/fused"
	"github.com/nextwhen/nextwhen/model/internal/kernel"
	"github.com/nextwhen/nextwhen/model/internal/ruler"
)

// embed gives each event its token: x_j = silu(E[type] + P[lag] + A·hat(age) + R·hat(gap before)).
type embed struct {
	*batch
	slope []float32
	terms []kernel.Term
}

func newEmbed(b *batch) *embed {
	return &embed{batch: b, slope: kernel.Alloc(len(b.tokens) * width)}
}

func (s *embed) Shape() fused.Shape {
	return fused.Shape{Name: "embed", Weights: s.tokensSize, Out: len(s.slope)}
}

func tokenRows(values []float32) kernel.Matrix { return kernel.Matrix{Data: values, Stride: width} }

func (s *embed) Forward(x *fused.Values) {
	kernel.Embed(x.Out, s.kept(s.slope, x.Out), s.types.In(x.Weights).Data, s.tokens[:len(s.Causes)])
}

func (s *embed) Backward(_, dx *fused.Values) {
	const perToken = 6
	count, dOut := len(s.Causes), tokenRows(dx.Out)
	s.terms = slices.Grow(s.terms[:0], count*perToken)[:count*perToken]
	for j, t := range s.tokens[:count] {
		terms := (*[perToken]kernel.Term)(s.terms[j*perToken:])
		terms[0], terms[1] = kernel.Term{Row: t.Cause, Weight: 1}, kernel.Term{Row: t.Lag, Weight: 1}
		terms[2], terms[3] = ruler.Hats(t.Age)
		terms[4], terms[5] = ruler.Hats(t.Gap)
	}
	kernel.Mul(dOut, dOut, tokenRows(s.slope), count, width)
	kernel.Scatter(s.types.In(dx.Weights), dOut, s.terms, perToken, width)
}
