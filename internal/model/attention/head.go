package attention

import (
	"github.com/nextwhen/nextwhen/internal/model/fused"
	"github.com/nextwhen/nextwhen/internal/model/kernel"
	"github.com/nextwhen/nextwhen/internal/model/neural"
)

// head gives each effect its rate in each bin of the clock. The newest types
// reach it directly, which frees attention to look further back:
//
//	mixed_u = W₁·[h_u, ln(m_u)/2] + context + Σ_{newest j} G[type_j, u]·N_j[type_j]
//	rate_u  = exp(W₂·ramp((1 + g_u)∘mixed_u + c_u) + W₃·votes_u + context′ + d_u)
//
// Only main effects have the term in W₂.
type head struct {
	*batch
	// contexts has a row for each history, and the next four for each history and main effect.
	contexts, mixed, layer, slope, logits kernel.Matrix
	// massMixer and voteMixer are what multiplies one history's log masses and votes, with their rows from head.
	massMixer, voteMixer kernel.Matrix
	main                 []kernel.Term
	mixT, outT           kernel.Matrix
}

func newHead(b *batch) *head {
	all, hidden := b.capacity*b.mains, b.hidden
	s := &head{
		batch: b, contexts: kernel.NewMatrix(b.capacity, b.contextWidth), mixed: kernel.NewMatrix(all, hidden), logits: kernel.NewMatrix(all, neural.Bins),
		massMixer: kernel.NewMatrix(massRows, hidden), voteMixer: kernel.NewMatrix(voteRows, neural.Bins),
	}
	if s.layer, s.slope = s.mixed, s.mixed; b.learning {
		s.layer, s.slope = kernel.NewMatrix(all, hidden), kernel.NewMatrix(all, hidden)
		s.mixT, s.outT = kernel.NewMatrix(hidden, width), kernel.NewMatrix(neural.Bins, hidden)
	}
	for _, row := range b.shape.Main {
		s.main = append(s.main, kernel.Whole(row))
	}
	return s
}

func (s *head) Shape() fused.Shape {
	return fused.Shape{Name: "head", Weights: s.headSize, Out: s.capacity * s.rows * neural.Bins, Masked: true}
}

func (s *head) Prepare(x *fused.Values) {
	copy(s.massMixer.Data, s.massMix.In(x.Weights).Data[:s.massMix.Size()])
	copy(s.voteMixer.Data, s.voteOut.In(x.Weights).Data[:s.voteOut.Size()])
	for slot := range s.capacity {
		_, _, votes := s.attended(x.In, slot)
		kernel.Fill(votes.Row(voteKinds, s.rows), 1)
	}
}

func (s *head) ratesOf(values []float32, slot int) kernel.Matrix {
	return kernel.Matrix{Data: values[slot*s.rows*neural.Bins:][:s.rows*neural.Bins], Stride: neural.Bins}
}

func (s *head) ofSite(m kernel.Matrix, slot int) kernel.Matrix {
	return kernel.Matrix{Data: m.Data[slot*s.mains*m.Stride:][:s.mains*m.Stride], Stride: m.Stride}
}

func (s *head) Forward(x *fused.Values) {
	w, all, hidden := x.Weights, len(s.sites)*s.mains, s.hidden
	kernel.Gather(s.contexts, s.contextTable.In(w), s.context[:len(s.sites)*s.perContext], s.perContext, s.contextWidth)
	for slot, site := range s.sites {
		_, masses, votes := s.attended(x.In, slot)
		depth := heads
		for lag := range site.newest {
			row := s.newestOf(site, lag)
			from, to := s.edges(x.Mask).Row(row, s.rows), masses.Row(depth, s.mains)
			for k, u := range s.shape.Main {
				to[k] = from[u]
			}
			copy(s.massMixer.Row(depth, hidden), s.newest[lag].In(w).At(row, 0).Data)
			depth++
		}
		context := s.contexts.Row(slot, s.contextWidth)
		kernel.ProductT(s.ofSite(s.mixed, slot), kernel.Repeat(context[neural.Bins:]), masses, s.massMixer, s.mains, hidden, depth)
		copy(s.voteMixer.Row(voteKinds, neural.Bins), context)
		kernel.ProductT(s.ratesOf(x.Out, slot), s.outBias.In(w), votes, s.voteMixer, s.rows, neural.Bins, voteRows)
	}
	kernel.Product(s.mixed, s.mixed, wide(x.In), s.mix.In(w), all, hidden, width)
	for slot := range s.sites {
		kernel.Ramp(s.ofSite(s.layer, slot).Data, s.ofSite(s.slope, slot).Data, s.ofSite(s.mixed, slot).Data, s.gate.In(w).Data, s.typeBias.In(w).Data)
	}
	kernel.Product(s.logits, kernel.Zero, s.layer, s.out.In(w), all, neural.Bins, hidden)
	for slot := range s.sites {
		kernel.Scatter(s.ratesOf(x.Out, slot), s.ofSite(s.logits, slot), s.main, 1, neural.Bins)
	}
	kernel.Exp(x.Out, x.Out[:len(s.sites)*s.rows*neural.Bins], rateLimit)
}

// Backward overwrites what Forward kept with its gradient, once it is used.
func (s *head) Backward(x, dx *fused.Values) {
	w, dw, all, hidden := x.Weights, dx.Weights, len(s.sites)*s.mains, s.hidden
	dLogits, d, dContexts := s.logits, s.layer, s.contexts
	kernel.Mul(kernel.Repeat(dx.Out), kernel.Repeat(dx.Out), kernel.Repeat(x.Out), 1, len(s.sites)*s.rows*neural.Bins)
	for slot := range s.sites {
		dOut := s.ratesOf(dx.Out, slot)
		_, _, votes := s.attended(x.In, slot)
		_, _, dVotes := s.attended(dx.In, slot)
		kernel.Add(s.outBias.In(dw), s.outBias.In(dw), dOut, s.rows, neural.Bins)
		kernel.Gather(s.ofSite(dLogits, slot), dOut, s.main, 1, neural.Bins)
		kernel.Product(s.voteOut.In(dw), s.voteOut.In(dw), votes, dOut, voteKinds, neural.Bins, s.rows)
		kernel.SumRows(dContexts.Row(slot, neural.Bins), nil, dOut, s.rows)
		for h := range voteKinds {
			kernel.Dots(dVotes.Row(h, s.rows), dOut, kernel.Repeat(s.voteMixer.Row(h, neural.Bins)), neural.Bins)
		}
	}
	kernel.ProductT(s.out.In(dw), s.out.In(dw), s.layer, dLogits, hidden, neural.Bins, all)
	kernel.Transpose(s.outT, s.out.In(w), hidden, neural.Bins)
	kernel.Product(d, kernel.Zero, dLogits, s.outT, all, hidden, neural.Bins)
	kernel.Mul(d, d, s.slope, all, hidden)
	for slot, site := range s.sites {
		own := s.ofSite(d, slot)
		kernel.Add(s.typeBias.In(dw), s.typeBias.In(dw), own, s.mains, hidden)
		kernel.MulAdd(s.gate.In(dw), own, s.ofSite(s.mixed, slot), s.mains, hidden)
		kernel.MulAdd(own, own, s.gate.In(w), s.mains, hidden) // now the gradient of mixed
		kernel.SumRows(dContexts.Row(slot, s.contextWidth)[neural.Bins:], nil, own, s.mains)
		s.massesBackward(slot, site, own, x, dx)
	}
	kernel.ProductT(s.mix.In(dw), s.mix.In(dw), wide(x.In), d, width, hidden, all)
	kernel.Transpose(s.mixT, s.mix.In(w), width, hidden)
	kernel.Product(wide(dx.In), kernel.Zero, d, s.mixT, all, width, hidden)
	kernel.Scatter(s.contextTable.In(dw), dContexts, s.context[:len(s.sites)*s.perContext], s.perContext, s.contextWidth)
}

// massesBackward passes the gradient of one history's mixed to its log masses and newest types.
func (s *head) massesBackward(slot int, site site, dMixed kernel.Matrix, x, dx *fused.Values) {
	hidden := s.hidden
	_, masses, _ := s.attended(x.In, slot)
	_, dMasses, _ := s.attended(dx.In, slot)
	kernel.Product(s.massMix.In(dx.Weights), s.massMix.In(dx.Weights), masses, dMixed, heads, hidden, s.mains)
	for h := range heads {
		kernel.Dots(dMasses.Row(h, s.mains), dMixed, kernel.Repeat(s.massMixer.Row(h, hidden)), hidden)
	}
	for lag := range site.newest {
		row := s.newestOf(site, lag)
		dNewest := s.newest[lag].In(dx.Weights).At(row, 0)
		kernel.Product(dNewest, dNewest, masses.At(heads+lag, 0), dMixed, 1, hidden, s.mains)
		if dx.Mask != nil {
			dEdges, dMask := dMasses.Row(heads+lag, s.mains), s.edges(dx.Mask).Row(row, s.rows)
			kernel.Dots(dEdges, dMixed, kernel.Repeat(s.newest[lag].In(x.Weights).At(row, 0).Data), hidden)
			for k, u := range s.shape.Main {
				dMask[u] += dEdges[k]
			}
		}
	}
}
