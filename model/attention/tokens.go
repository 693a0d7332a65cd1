package attention

import (
	"github.com/nextwhen/nextwhen/model/internal/fused"
	"github.com/nextwhen/nextwhen/model/internal/kernel"
)

// tokens embeds each event: x_j = silu(E[type] + P[lag] + A·hat(age) + R·hat(gap before)).
type tokens struct {
	*batch
	slope []float32
}

func newTokens(b *batch) *tokens {
	return &tokens{b, kernel.Alloc(b.capacity * b.frame.History * width)}
}

func (s *tokens) Shape() fused.Shape {
	return fused.Shape{Name: "tokens", Weights: s.tokensSize, Out: len(s.slope)}
}

func tokenRows(values []float32) kernel.Matrix { return kernel.Matrix{Data: values, Stride: width} }

func (s *tokens) Forward(x *fused.Values) {
	count := len(s.Causes)
	kernel.Gather(tokenRows(x.Out), s.types.In(x.Weights), s.token[:count*tokenTerms], tokenTerms, width)
	kernel.SiLU(x.Out, s.slope, x.Out[:count*width])
}

func (s *tokens) Backward(_, dx *fused.Values) {
	count, dOut := len(s.Causes), tokenRows(dx.Out)
	kernel.Mul(dOut, dOut, tokenRows(s.slope), count, width)
	kernel.Scatter(s.types.In(dx.Weights), dOut, s.token[:count*tokenTerms], tokenTerms, width)
}
