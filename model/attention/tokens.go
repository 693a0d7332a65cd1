package attention

import (
	"github.com/nextwhen/nextwhen/model/internal/fused"
	"github.com/nextwhen/nextwhen/model/internal/kernel"
)

// tokens embeds each event: x_j = silu(E[type] + P[lag] + A·hat(age) + R·hat(gap before)).
type tokens struct {
	*network
	batch *batch
	slope []float32
}

func newTokens(n *network, b *batch) *tokens {
	return &tokens{n, b, kernel.Alloc(b.capacity * b.p.History * width)}
}

func (s *tokens) Shape() fused.Shape {
	return fused.Shape{Name: "tokens", Weights: s.tokenSize, Out: len(s.slope)}
}

func (s *tokens) Forward(x *fused.Values) {
	count := s.batch.tokens()
	out := x.Out[:count*width]
	kernel.Gather(kernel.Matrix{Data: out, Stride: width}, s.types.In(x.Weights), s.batch.token[:count*tokenTerms], tokenTerms, width)
	kernel.SiLU(out, s.slope, out)
}

func (s *tokens) Backward(_, dx *fused.Values) {
	count, dOut := s.batch.tokens(), kernel.Matrix{Data: dx.Out, Stride: width}
	kernel.Mul(dOut, dOut, kernel.Matrix{Data: s.slope, Stride: width}, count, width)
	kernel.Scatter(s.types.In(dx.Weights), dOut, s.batch.token[:count*tokenTerms], tokenTerms, width)
}
