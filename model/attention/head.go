package attention

import (
	"github.com/nextwhen/nextwhen/model/internal/attend"
	"github.com/nextwhen/nextwhen/model/internal/fused"
	"github.com/nextwhen/nextwhen/model/internal/kernel"
	"github.com/nextwhen/nextwhen/model/internal/neural"
)

// rateLimit clamps the logarithm of a rate.
const rateLimit = 30

// head turns each effect's summary h_u into its rate in each bin of the clock.
// The newest types reach it directly, which frees attention to look further back:
//
//	mixed_u = W₁·h_u + context + Σ_{newest j} G[type_j, u]·N_j[type_j]
//	rate_u  = exp(W₂·silu((1 + g_u)∘mixed_u + c_u) + W₃·votes_u + d_u)
type head struct {
	*batch
	// contexts has a row for each history, and the others for each history and effect.
	contexts, mixed, layer, slope []float32
	dLayer, mixT, outT, voteOutT  kernel.Matrix
	newestEdges, newestRows       kernel.Matrix
	dEdges                        []float32
}

func newHead(b *batch) *head {
	all := b.capacity * b.rows * hidden
	return &head{
		batch: b, contexts: kernel.Alloc(b.capacity * hidden), mixed: kernel.Alloc(all), layer: kernel.Alloc(all), slope: kernel.Alloc(all),
		dLayer: kernel.NewMatrix(b.rows, hidden), mixT: kernel.NewMatrix(hidden, summaryStride), outT: kernel.NewMatrix(neural.Bins, hidden),
		voteOutT: kernel.NewMatrix(neural.Bins, kernel.Lanes), dEdges: kernel.Alloc(b.pad),
		newestEdges: kernel.NewMatrix(newestTypes, b.pad), newestRows: kernel.NewMatrix(newestTypes, hidden),
	}
}

func (s *head) Shape() fused.Shape {
	return fused.Shape{Name: "head", Weights: s.headSize, Out: s.capacity * s.rows * neural.Bins, Masked: true}
}

func (s *head) newestOf(site attend.Site) []kernel.Token {
	return s.tokensOf(site)[:min(site.Tokens, newestTypes)]
}

func (s *head) votesOf(site attend.Site, summaries []float32) kernel.Matrix {
	return s.rowsOf(site, summaries, summaryStride).At(0, width+heads)
}

func (s *head) Forward(x *fused.Values) {
	contexts, w := kernel.Matrix{Data: s.contexts, Stride: hidden}, x.Weights
	kernel.Gather(contexts, s.contextTable.In(w), s.context[:len(s.Sites)*contextTerms], contextTerms, hidden)
	for _, site := range s.Sites {
		mixed, layer := s.rowsOf(site, s.kept(s.mixed, s.layer), hidden), s.rowsOf(site, s.layer, hidden)
		context := kernel.Repeat(contexts.Row(site.Slot, hidden))
		kernel.Product(mixed, context, s.rowsOf(site, x.In, summaryStride), s.mix.In(w), s.rows, hidden, summaryWidth)
		newest := s.newestOf(site)
		for lag, token := range newest {
			copy(s.newestEdges.Row(lag, s.pad), s.edges(x.Mask).At(int(token.Cause), 0).Data)
			copy(s.newestRows.Row(lag, hidden), s.newest.In(w).At(int(token.Cause), lag*hidden).Data)
		}
		kernel.ProductT(mixed, mixed, s.newestEdges, s.newestRows, s.rows, hidden, len(newest))
		kernel.SiLU(layer.Data, s.rowsOf(site, s.kept(s.slope, s.layer), hidden).Data, mixed.Data[:s.rows*hidden], s.gate.In(w).Data, s.typeBias.In(w).Data)
		out := s.rowsOf(site, x.Out, neural.Bins)
		kernel.Product(out, s.outBias.In(w), layer, s.out.In(w), s.rows, neural.Bins, hidden)
		kernel.Product(out, out, s.votesOf(site, x.In), s.voteOut.In(w), s.rows, neural.Bins, heads)
	}
	kernel.Exp(x.Out, x.Out[:len(s.Sites)*s.rows*neural.Bins], rateLimit)
}

func (s *head) Backward(x, dx *fused.Values) {
	w, dw, d := x.Weights, dx.Weights, s.dLayer
	dContexts := kernel.Matrix{Data: s.contexts, Stride: hidden}
	kernel.Transpose(s.outT, s.out.In(w), hidden, neural.Bins)
	kernel.Transpose(s.voteOutT.At(0, heads), s.voteOut.In(w), heads, neural.Bins)
	kernel.Transpose(s.mixT, s.mix.In(w), summaryWidth, hidden)
	for _, site := range s.Sites {
		dOut := s.rowsOf(site, dx.Out, neural.Bins)
		kernel.Mul(dOut, dOut, s.rowsOf(site, x.Out, neural.Bins), s.rows, neural.Bins)
		kernel.Add(s.outBias.In(dw), s.outBias.In(dw), dOut, s.rows, neural.Bins)
		kernel.ProductT(s.out.In(dw), s.out.In(dw), s.rowsOf(site, s.layer, hidden), dOut, hidden, neural.Bins, s.rows)

		kernel.Product(d, kernel.Zero, dOut, s.outT, s.rows, hidden, neural.Bins)
		kernel.Mul(d, d, s.rowsOf(site, s.slope, hidden), s.rows, hidden)
		kernel.Add(s.typeBias.In(dw), s.typeBias.In(dw), d, s.rows, hidden)
		kernel.MulAdd(s.gate.In(dw), d, s.rowsOf(site, s.mixed, hidden), s.rows, hidden)

		kernel.MulAdd(d, d, s.gate.In(w), s.rows, hidden) // now the gradient of mixed
		s.newestBackward(site, x, dx)
		kernel.SumRows(dContexts.Row(site.Slot, hidden), nil, d, s.rows)
		kernel.ProductT(s.mix.In(dw), s.mix.In(dw), s.rowsOf(site, x.In, summaryStride), d, summaryWidth, hidden, s.rows)
		kernel.Product(s.rowsOf(site, dx.In, summaryStride), kernel.Zero, d, s.mixT, s.rows, summaryStride, hidden)

		kernel.ProductT(s.voteOut.In(dw), s.voteOut.In(dw), s.votesOf(site, x.In), dOut, heads, neural.Bins, s.rows)
		dVotes := s.rowsOf(site, dx.In, summaryStride).At(0, width)
		kernel.Product(dVotes, dVotes, dOut, s.voteOutT, s.rows, kernel.Lanes, neural.Bins)
	}
	kernel.Scatter(s.contextTable.In(dw), dContexts, s.context[:len(s.Sites)*contextTerms], contextTerms, hidden)
}

func (s *head) newestBackward(site attend.Site, x, dx *fused.Values) {
	for lag, token := range s.newestOf(site) {
		row := int(token.Cause)
		dNewest := s.newest.In(dx.Weights).At(row, lag*hidden)
		kernel.Product(dNewest, dNewest, s.edges(x.Mask).At(row, 0), s.dLayer, 1, hidden, s.rows)
		if dx.Mask != nil {
			kernel.Dots(s.dEdges[:s.rows], s.dLayer, kernel.Repeat(s.newest.In(x.Weights).At(row, lag*hidden).Data), hidden)
			kernel.AddScaled(s.edges(dx.Mask).Row(row, s.pad), 1, s.dEdges)
		}
	}
}
