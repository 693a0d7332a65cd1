package attention

import (
	"slices"

	"github.com/nextwhen/nextwhen/model/internal/fused"
	"github.com/nextwhen/nextwhen/model/internal/kernel"
	"github.com/nextwhen/nextwhen/model/internal/ruler"
)

// embed gives each token its vector:
//
//	x_j = silu(E[type] + P[lag] + C[earlier] + A·hat(age) + R·hat(gap before) + S·hat(recurrence))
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
	kernel.Embed(x.Out, s.kept(s.slope, x.Out), s.types.In(x.Weights).Data, s.tokens[:s.Tokens])
}

func (s *embed) Backward(_, dx *fused.Values) {
	const perToken = 9
	count, dOut := s.Tokens, tokenRows(dx.Out)
	s.terms = slices.Grow(s.terms[:0], count*perToken)[:count*perToken]
	for j := range count {
		t, terms := &s.tokens[j], (*[perToken]kernel.Term)(s.terms[j*perToken:])
		terms[0], terms[1], terms[2] = kernel.Whole(t.Cause), kernel.Whole(t.Lag), kernel.Whole(t.Earlier)
		terms[3], terms[4] = ruler.Hats(t.Age)
		terms[5], terms[6] = ruler.Hats(t.Gap)
		terms[7], terms[8] = ruler.Hats(t.Recurrence)
	}
	kernel.Mul(dOut, dOut, tokenRows(s.slope), count, width)
	kernel.Scatter(s.types.In(dx.Weights), dOut, s.terms, perToken, width)
}
