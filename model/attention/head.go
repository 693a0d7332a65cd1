package attention

import (
	"github.com/nextwhen/nextwhen/model/internal/fused"
	"github.com/nextwhen/nextwhen/model/internal/kernel"
)

var useGate = 0

// head turns each effect's summary into its rate in each bin of the clock:
//
//	rate_u = exp(W₂·silu(W₁·h_u + c_u + context) + d_u)
type head struct {
	*network
	batch   *batch
	dropout *fused.Dropout
	// For each sample: its context. For each sample and effect: the hidden layer and its slope.
	contexts, layer, slope, pre, dLayer kernel.Matrix
	mixT, outT, gates, tmp              kernel.Matrix
	ones                                []float32
}

func newHead(n *network, b *batch) *head {
	all := b.capacity * n.rows
	s := &head{
		network: n, batch: b, dropout: fused.NewDropout(dropout, all*summaryStride),
		contexts: matrix(b.capacity, hidden), layer: matrix(all, hidden), slope: matrix(all, hidden), pre: matrix(all, hidden), dLayer: matrix(all, hidden),
		mixT: matrix(hidden, summaryStride), outT: matrix(bins, hidden), gates: matrix(n.rows, hidden), tmp: matrix(n.rows, hidden), ones: kernel.Alloc(hidden),
	}
	for i := range s.ones {
		s.ones[i] = 1
	}
	return s
}

func (s *head) Shape() fused.Shape {
	return fused.Shape{Name: "head", Weights: s.headSize, Out: s.batch.capacity * s.rows * bins}
}

func (s *head) input(x *fused.Values) kernel.Matrix {
	return kernel.Matrix{Data: x.In, Stride: summaryStride}
}

func (s *head) Forward(x *fused.Values) {
	samples := s.batch.samples()
	all, out := samples*s.rows, kernel.Matrix{Data: x.Out, Stride: bins}
	in := s.input(x)
	if s.batch.noise != 0 {
		in = s.dropped()
		copy(in.Data, x.In[:all*summaryStride])
		s.dropout.Apply(in.Data[:all*summaryStride], s.batch.noise)
	}
	kernel.Gather(s.contexts, s.context.In(x.Weights), s.batch.context[:samples*contextTerms], contextTerms, hidden)
	kernel.Add(s.gates, s.gate.In(x.Weights), kernel.Repeat(s.ones), s.rows, hidden)
	for sample := range samples {
		layer, slope, pre := s.layer.At(sample*s.rows, 0), s.slope.At(sample*s.rows, 0), s.pre.At(sample*s.rows, 0)
		kernel.Product(pre, kernel.Repeat(s.contexts.Row(sample, hidden)), in.At(sample*s.rows, 0), s.mix.In(x.Weights), s.rows, hidden, summary)
		if useGate == 1 {
			kernel.Mul(layer, pre, s.gates, s.rows, hidden)
			pre = layer
		}
		kernel.Add(layer, pre, s.typeBias.In(x.Weights), s.rows, hidden)
		kernel.SiLU(layer.Data, slope.Data, layer.Data[:s.rows*hidden])
		kernel.Product(out.At(sample*s.rows, 0), s.outBias.In(x.Weights), layer, s.out.In(x.Weights), s.rows, bins, hidden)
	}
	kernel.Exp(x.Out, x.Out[:all*bins], rateLimit)
}

func (s *head) dropped() kernel.Matrix {
	if s.batch.dropped.Data == nil {
		s.batch.dropped = matrix(s.batch.capacity*s.rows, summaryStride)
	}
	return s.batch.dropped
}

func (s *head) Backward(x, dx *fused.Values) {
	samples := s.batch.samples()
	all, dOut := samples*s.rows, kernel.Matrix{Data: dx.Out, Stride: bins}
	in := s.input(x)
	if s.batch.noise != 0 {
		in = s.dropped()
	}
	dMix, dOutWeights, dOutBias, dTypeBias := s.mix.In(dx.Weights), s.out.In(dx.Weights), s.outBias.In(dx.Weights), s.typeBias.In(dx.Weights)
	kernel.Transpose(s.outT, s.out.In(x.Weights), hidden, bins)
	kernel.Transpose(s.mixT, s.mix.In(x.Weights), summary, hidden)
	kernel.Mul(dOut, dOut, kernel.Matrix{Data: x.Out, Stride: bins}, all, bins)
	for sample := range samples {
		at := sample * s.rows
		dOut, dLayer := dOut.At(at, 0), s.dLayer
		kernel.Add(dOutBias, dOutBias, dOut, s.rows, bins)
		kernel.ProductT(dOutWeights, dOutWeights, s.layer.At(at, 0), dOut, hidden, bins, s.rows)
		kernel.Product(dLayer, kernel.Zero, dOut, s.outT, s.rows, hidden, bins)
		kernel.Mul(dLayer, dLayer, s.slope.At(at, 0), s.rows, hidden)
		kernel.Add(dTypeBias, dTypeBias, dLayer, s.rows, hidden)
		if useGate == 1 {
			dGate := s.gate.In(dx.Weights)
			kernel.Mul(s.tmp, dLayer, s.pre.At(at, 0), s.rows, hidden)
			kernel.Add(dGate, dGate, s.tmp, s.rows, hidden)
			kernel.Mul(dLayer, dLayer, s.gates, s.rows, hidden)
		}
		kernel.SumRows(s.contexts.Row(sample, hidden), nil, dLayer, s.rows)
		kernel.ProductT(dMix, dMix, in.At(at, 0), dLayer, summary, hidden, s.rows)
		kernel.Product(s.input(dx).At(at, 0), kernel.Zero, dLayer, s.mixT, s.rows, summaryStride, hidden)
	}
	s.dropout.Apply(dx.In[:all*summaryStride], s.batch.noise)
	kernel.Scatter(s.context.In(dx.Weights), s.contexts, s.batch.context[:samples*contextTerms], contextTerms, hidden)
}
