package attention

import (
	"github.com/nextwhen/nextwhen/model/internal/fused"
	"github.com/nextwhen/nextwhen/model/internal/kernel"
)

// attend lets each effect u sum up the tokens that the mask shows it. For each head:
//
//	w_ju = G[type_j, u]·exp(q_u·x_j + B[type_j, u] + b[lag_j, u])
//	m_u  = 1 + Σ_j w_ju
//	h_u  = [Σ_j w_ju·x_j / m_u, ln(m_u)/2]
//
// The 1 in m_u lets an effect attend to nothing. Matrices over tokens have
// columns [head][effect], so effects fill the vector lanes.
type attend struct {
	*network
	batch *batch
	cols  int
	// For each token: exp(score) and w/m. For each sample: 1/m.
	exps, shares, inverse kernel.Matrix
	// Scratch for one sample.
	open, dScores, dSummary, queries kernel.Matrix
	ones, mass, logMass, offset      []float32
}

func newAttend(n *network, b *batch) *attend {
	cols, history := heads*n.pad, b.p.History
	s := &attend{
		network: n, batch: b, cols: cols,
		exps: matrix(b.capacity*history, cols), shares: matrix(b.capacity*history, cols), inverse: matrix(b.capacity, cols),
		open: matrix(history, n.pad), dScores: matrix(history, cols), dSummary: matrix(width, n.pad), queries: matrix(n.rows, width),
		ones: kernel.Alloc(cols), mass: kernel.Alloc(cols), logMass: kernel.Alloc(cols), offset: kernel.Alloc(cols),
	}
	for i := range s.ones {
		s.ones[i] = 1
	}
	return s
}

func (s *attend) Shape() fused.Shape {
	return fused.Shape{Name: "attend", Weights: s.attendSize, Out: s.batch.capacity * s.rows * summaryStride, Masked: true}
}

func (s *attend) Forward(x *fused.Values) {
	query, mask := s.query.In(x.Weights), kernel.Matrix{Data: x.Mask, Stride: s.pad}
	for sample := range s.batch.samples() {
		first, count := s.batch.span(sample)
		tokens := kernel.Matrix{Data: x.In, Stride: width}.At(first, 0)
		out := kernel.Matrix{Data: x.Out, Stride: summaryStride}.At(sample*s.rows, 0)
		exps, shares, inverse := s.exps.At(first, 0), s.shares.At(first, 0), s.inverse.Row(sample, s.cols)

		kernel.Gather(exps, s.edgeBias.In(x.Weights), s.batch.bias[first*biasTerms:][:count*biasTerms], biasTerms, s.cols)
		for h := range heads {
			scores := exps.At(0, h*s.pad)
			kernel.Product(scores, scores, tokens.At(0, h*headWidth), query.At(h*headWidth, 0), count, s.pad, headWidth)
		}
		kernel.Exp(exps.Data, exps.Data[:count*s.cols], scoreLimit)
		kernel.Gather(s.open, mask, s.batch.cause[first:][:count], 1, s.pad)
		for h := range heads {
			kernel.Mul(shares.At(0, h*s.pad), exps.At(0, h*s.pad), s.open, count, s.pad)
		}
		kernel.SumRows(s.mass, s.ones, shares, count)
		kernel.Log(s.logMass, s.mass)
		for h := range heads {
			for u := range s.rows {
				inverse[h*s.pad+u] = 1 / s.mass[h*s.pad+u]
				out.Data[u*summaryStride+width+h] = s.logMass[h*s.pad+u] / 2
			}
		}
		kernel.Mul(shares, shares, kernel.Repeat(inverse), count, s.cols)
		for h := range heads {
			kernel.ProductT(out.At(0, h*headWidth), kernel.Zero, shares.At(0, h*s.pad), tokens.At(0, h*headWidth), s.rows, headWidth, count)
		}
	}
}

// Backward rests on ∂L/∂w_ju = r_ju/m_u, where r_ju = dh_u·(x_j − h_u) + ½·∂L/∂(the log mass).
func (s *attend) Backward(x, dx *fused.Values) {
	dQuery := s.query.In(dx.Weights)
	kernel.Transpose(s.queries, s.query.In(x.Weights), width, s.rows)
	for sample := range s.batch.samples() {
		first, count := s.batch.span(sample)
		tokens, dTokens := kernel.Matrix{Data: x.In, Stride: width}.At(first, 0), kernel.Matrix{Data: dx.In, Stride: width}.At(first, 0)
		out := kernel.Matrix{Data: x.Out, Stride: summaryStride}.At(sample*s.rows, 0)
		dOut := kernel.Matrix{Data: dx.Out, Stride: summaryStride}.At(sample*s.rows, 0)
		shares := s.shares.At(first, 0)

		kernel.Transpose(s.dSummary, dOut, s.rows, width)
		for h := range heads {
			at, offset := h*headWidth, s.offset[h*s.pad:]
			kernel.Dots(offset[:s.rows], out.At(0, at), dOut.At(0, at), headWidth)
			for u := range s.rows {
				offset[u] = dOut.Data[u*summaryStride+width+h]/2 - offset[u]
			}
			kernel.Product(s.dScores.At(0, h*s.pad), kernel.Repeat(offset), tokens.At(0, at), s.dSummary.At(at, 0), count, s.pad, headWidth)
		}
		if dx.Mask != nil {
			s.addMaskGradient(kernel.Matrix{Data: dx.Mask, Stride: s.pad}, sample)
		}
		kernel.Mul(s.dScores, s.dScores, shares, count, s.cols)
		kernel.Scatter(s.edgeBias.In(dx.Weights), s.dScores, s.batch.bias[first*biasTerms:][:count*biasTerms], biasTerms, s.cols)
		for h := range heads {
			at, dScores := h*headWidth, s.dScores.At(0, h*s.pad)
			kernel.Product(dTokens.At(0, at), kernel.Zero, shares.At(0, h*s.pad), dOut.At(0, at), count, headWidth, s.rows)
			kernel.Product(dTokens.At(0, at), dTokens.At(0, at), dScores, s.queries.At(0, at), count, headWidth, s.rows)
			kernel.ProductT(dQuery.At(at, 0), dQuery.At(at, 0), tokens.At(0, at), dScores, headWidth, s.pad, count)
		}
	}
}

// addMaskGradient adds exp(score)·r/m while dScores holds r, and spoils the sample's exps.
func (s *attend) addMaskGradient(dMask kernel.Matrix, sample int) {
	first, count := s.batch.span(sample)
	exps := s.exps.At(first, 0)
	kernel.Mul(exps, exps, s.dScores, count, s.cols)
	kernel.Mul(exps, exps, kernel.Repeat(s.inverse.Row(sample, s.cols)), count, s.cols)
	for h := range heads {
		kernel.Scatter(dMask, exps.At(0, h*s.pad), s.batch.cause[first:][:count], 1, s.pad)
	}
}
