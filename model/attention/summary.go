package attention

import (
	"github.com/nextwhen/nextwhen/model/internal/attend"
	"github.com/nextwhen/nextwhen/model/internal/fused"
	"github.com/nextwhen/nextwhen/model/internal/kernel"
)

// summarise lets each effect u attend to the tokens that the mask shows it. Tokens
// are their own keys and values, and each score has a bias for its edge and its lag:
//
//	w_ju = G[type_j, u]·exp(q_u·x_j + B[type_j, u] + b[lag_j, u])
//
// Each edge also has a vote V[type_j, u], averaged as the tokens are: a signed
// effect of its own, which is far quicker to learn than one through shared weights.
// In training, dropout follows.
type summarise struct {
	*batch
	attention            *attend.Attention
	dropout              *fused.Dropout
	open, votes, queries kernel.Matrix
	// summaries holds the output before dropout.
	summaries    []float32
	causes, lags []kernel.Term
}

func newSummarise(b *batch) *summarise {
	size := b.capacity * b.rows * summaryStride
	return &summarise{
		batch: b, attention: attend.New(heads, 1, b.capacity, b.frame.History, b.rows, b.learning), dropout: fused.NewDropout(dropout, size),
		open: kernel.NewMatrix(b.frame.History, b.pad), votes: kernel.NewMatrix(b.frame.History, heads*b.pad), queries: kernel.NewMatrix(b.rows, width), summaries: kernel.Alloc(size),
	}
}

func (s *summarise) Shape() fused.Shape {
	return fused.Shape{Name: "summarise", Weights: s.summariseSize, Out: len(s.summaries), Masked: true}
}

func (s *summarise) operands(site attend.Site, v *fused.Values, summaries []float32) attend.Operands {
	tokens := tokenRows(v.In).At(site.First, 0)
	return attend.Operands{
		Keys: tokens, Values: tokens, QueriesT: s.query.In(v.Weights), Open: s.open, Votes: s.votes, Out: s.rowsOf(site, summaries, summaryStride),
	}
}

func (s *summarise) Forward(x *fused.Values) {
	summaries := s.kept(s.summaries, x.Out)
	for _, site := range s.Sites {
		operands := s.operands(site, x, summaries)
		operands.Lookups = kernel.Lookups{Tokens: s.tokensOf(site), Open: s.edges(x.Mask), Bias: s.edgeBias.In(x.Weights), Votes: s.edgeVotes.In(x.Weights)}
		s.attention.Forward(site, &operands)
	}
	s.dropout.Apply(x.Out, summaries[:len(s.Sites)*s.rows*summaryStride], s.Noise)
}

func (s *summarise) Backward(x, dx *fused.Values) {
	s.dropout.Apply(dx.Out, dx.Out[:len(s.Sites)*s.rows*summaryStride], s.Noise)
	kernel.Transpose(s.queries, s.query.In(x.Weights), width, s.rows)
	for _, site := range s.Sites {
		operands, gradients := s.operands(site, x, s.summaries), s.operands(site, dx, dx.Out)
		clear(gradients.Keys.Data[:site.Tokens*width])
		if dx.Mask == nil {
			gradients.Open.Data = nil
		}
		s.causes, s.lags = s.causes[:0], s.lags[:0]
		for _, t := range s.tokensOf(site) {
			s.causes, s.lags = append(s.causes, kernel.Whole(t.Cause)), append(s.lags, kernel.Whole(t.Lag))
		}
		kernel.Gather(s.votes, s.edgeVotes.In(x.Weights), s.causes, 1, heads*s.pad)
		dBias := s.attention.Backward(site, &operands, &gradients, s.queries)
		kernel.Scatter(s.edgeBias.In(dx.Weights), dBias, s.causes, 1, heads*s.pad)
		kernel.Scatter(s.edgeBias.In(dx.Weights), dBias, s.lags, 1, heads*s.pad)
		kernel.Scatter(s.edgeVotes.In(dx.Weights), gradients.Votes, s.causes, 1, heads*s.pad)
		if dx.Mask != nil {
			kernel.Scatter(s.edges(dx.Mask), gradients.Open, s.causes, 1, s.pad)
		}
	}
}
