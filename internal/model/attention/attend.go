package attention

import (
	"github.com/nextwhen/nextwhen/internal/model/fused"
	"github.com/nextwhen/nextwhen/internal/model/kernel"
)

// attend lets each effect u read the tokens j whose cause v the mask shows it. For each head:
//
//	e_j    = exp(q·x_j + b[lag_j])
//	w_ju   = G[v,u]·exp(B[v,u])·e_j,  m_u = 1 + Σ_j w_ju,  h_u = Σ_j w_ju·x_j / m_u
//	vote_u = Σ_j G[v,u]·V[v,u]·e_j/(1 + e_j)
//
// Only main effects have the second line. A vote is an edge's own signed effect, which is far quicker
// to learn than one through shared weights. One more vote, G[u,u]·F_u(the age of the newest u), finds periods.
type attend struct {
	*batch
	// These are [cause][head][effect]: exp(B), G·exp(B) and G·V, with the gradients of the last two.
	strengths, open, votes, dOpen, dVotes kernel.Matrix
	// For each head and token, weights holds e, and weighted and voting its cause with e and with e/(1 + e).
	weights          kernel.Matrix
	weighted, voting [heads][]kernel.Term
	// shares holds w/m for each token, and inverses 1/m for each history.
	shares, inverses           kernel.Matrix
	offsets, dots              []float32
	dScores, dSummariesT, room kernel.Matrix
}

func newAttend(b *batch) *attend {
	cols := heads * b.mainPad
	s := &attend{
		batch:     b,
		strengths: kernel.NewMatrix(b.rows, cols), open: kernel.NewMatrix(b.rows, cols), votes: kernel.NewMatrix(b.rows, heads*b.pad),
		weights: kernel.NewMatrix(heads, b.maxTokens), shares: kernel.NewMatrix(b.maxTokens, cols), inverses: kernel.NewMatrix(b.capacity, cols),
	}
	for h := range heads {
		s.weighted[h], s.voting[h] = make([]kernel.Term, b.maxTokens), make([]kernel.Term, b.maxTokens)
	}
	if b.learning {
		s.dOpen, s.dVotes = kernel.NewMatrix(b.rows, cols), kernel.NewMatrix(b.rows, heads*b.pad)
		s.offsets, s.dots, s.dScores = kernel.Alloc(cols), kernel.Alloc(b.maxTokens), kernel.NewMatrix(heads, b.maxTokens)
		s.dSummariesT, s.room = kernel.NewMatrix(width, b.mainPad), kernel.NewMatrix(b.recent+b.rows, b.pad)
	}
	return s
}

func (s *attend) Shape() fused.Shape {
	return fused.Shape{Name: "attend", Weights: s.attendSize, Out: s.capacity * (s.mains*width + s.extraSize()), Masked: true}
}

// Each history's log masses are followed by a row for each newest type, and its votes by a row of ones. head fills those.
const massRows, voteRows = heads + newestTypes, voteKinds + 1

func (b *batch) extraSize() int { return massRows*b.mainPad + voteRows*b.pad }

// attended views one history's part of what attend writes. h has a row for each main effect, and the others a column for each effect.
func (b *batch) attended(values []float32, slot int) (h, logMasses, votes kernel.Matrix) {
	extra := values[b.capacity*b.mains*width+slot*b.extraSize():]
	return wide(values[slot*b.mains*width:]), kernel.Matrix{Data: extra, Stride: b.mainPad}, kernel.Matrix{Data: extra[massRows*b.mainPad:], Stride: b.pad}
}

// Prepare applies the mask to the edges' weights.
func (s *attend) Prepare(x *fused.Values) {
	mask := s.edges(x.Mask)
	kernel.Exp(s.strengths.Data, s.edgeBias.In(x.Weights).Data[:len(s.strengths.Data)], scoreLimit)
	for v := range s.rows {
		from, to := mask.Row(v, s.rows), s.open.Row(v, s.open.Stride)
		for k, u := range s.shape.Main {
			to[k], to[s.mainPad+k] = from[u], from[u]
		}
	}
	kernel.Mul(s.open, s.open, s.strengths, s.rows, s.open.Stride)
	for h := range heads {
		kernel.Mul(s.votes.At(0, h*s.pad), mask, s.edgeVotes.In(x.Weights).At(0, h*s.pad), s.rows, s.pad)
	}
}

// score gives every token its weight in one head, and its edges with that weight.
func (s *attend) score(x *fused.Values, h int) {
	count := len(s.tokens)
	weights, biases := s.weights.Row(h, kernel.Pad(count)), s.lagBias.In(x.Weights).Row(h, numberKnots)
	kernel.Dots(weights[:count], wide(x.In).At(0, h*headWidth), kernel.Repeat(s.query.In(x.Weights).Data[h*headWidth:]), headWidth)
	for j, t := range s.tokens {
		weights[j] += biases[t.lag]
	}
	kernel.Exp(weights, weights, scoreLimit)
	weighted, voting := s.weighted[h][:count], s.voting[h][:count]
	for j, t := range s.tokens {
		e := weights[j]
		weighted[j], voting[j] = kernel.Term{Row: t.cause, Weight: e}, kernel.Term{Row: t.cause, Weight: e / (1 + e)}
	}
	kernel.Gather(s.shares.At(0, h*s.mainPad), s.open.At(0, h*s.mainPad), weighted, 1, s.mainPad)
}

func (s *attend) Forward(x *fused.Values) {
	cols := s.open.Stride
	for h := range heads {
		s.score(x, h)
	}
	for slot, site := range s.sites {
		_, logMasses, votes := s.attended(x.Out, slot)
		shares, inverses, m := s.shares.At(site.first, 0), s.inverses.Row(slot, cols), logMasses.Data[:cols]
		for h := range heads {
			kernel.Gather(logMasses.At(h, 0), s.open.At(0, h*s.mainPad), s.weighted[h][site.first:][:site.tokens], site.tokens, s.mainPad)
		}
		for k := range m {
			m[k]++
			inverses[k] = 1 / m[k]
		}
		kernel.Log(m, m)
		kernel.Scale(m, 0.5)
		kernel.Mul(shares, shares, kernel.Repeat(inverses), site.tokens, cols)
		for h := range heads {
			out := wide(x.Out).At(slot*s.mains, h*headWidth)
			kernel.ProductT(out, kernel.Zero, shares.At(0, h*s.mainPad), wide(x.In).At(site.first, h*headWidth), s.mains, headWidth, site.tokens)
			kernel.Gather(votes.At(h, 0), s.votes.At(0, h*s.pad), s.voting[h][site.first:][:site.tokens], site.tokens, s.pad)
		}
		own, renewal := votes.Row(heads, s.pad), s.renewal.In(x.Weights)
		clear(own)
		for _, r := range s.renewals[site.firstRenewal:][:site.renewals] {
			u := int(r.row)
			f := renewal.Data[u*renewal.Stride+int(r.age.Row):][:2]
			own[u] = x.Mask[u*s.pad+u] * (f[0] + r.age.Weight*(f[1]-f[0]))
		}
	}
}

// Backward follows from ∂L/∂w_ju = r_ju/m_u, where r_ju = dh_u·(x_j − h_u) + ½·∂L/∂(the log mass).
func (s *attend) Backward(x, dx *fused.Values) {
	clear(s.dOpen.Data)
	clear(s.dVotes.Data)
	for slot, site := range s.sites {
		dSummaries, _, dVotes := s.attended(dx.Out, slot)
		kernel.Transpose(s.dSummariesT, dSummaries, s.mains, width)
		for h := range heads {
			s.summariesBackward(slot, h, x, dx)
			s.votesBackward(site, h, dVotes.Row(h, s.pad))
		}
		for _, r := range s.renewals[site.firstRenewal:][:site.renewals] {
			u := int(r.row)
			at, d := u*s.renewal.Cols+int(r.age.Row), dVotes.Row(heads, s.pad)[u]
			f, df, g := s.renewal.In(x.Weights).Data[at:][:2], s.renewal.In(dx.Weights).Data[at:][:2], x.Mask[u*s.pad+u]
			df[0] += g * d * (1 - r.age.Weight)
			df[1] += g * d * r.age.Weight
			if dx.Mask != nil {
				dx.Mask[u*s.pad+u] += d * (f[0] + r.age.Weight*(f[1]-f[0]))
			}
		}
	}
	for h := range heads {
		s.scoreBackward(x, dx, h)
	}
	s.unprepare(x, dx)
}

// summariesBackward starts the gradients of one history's tokens and scores, and leaves that of w in place of the shares.
func (s *attend) summariesBackward(slot, h int, x, dx *fused.Values) {
	site, at := s.sites[slot], h*headWidth
	dSummaries, dLogMasses, _ := s.attended(dx.Out, slot)
	shares, offsets, r := s.shares.At(site.first, h*s.mainPad), s.offsets[:s.mainPad], kernel.Matrix{Data: s.room.Data, Stride: s.mainPad}
	kernel.Dots(offsets[:s.mains], wide(x.Out).At(slot*s.mains, at), dSummaries.At(0, at), headWidth)
	for k, d := range dLogMasses.Row(h, s.mains) {
		offsets[k] = d/2 - offsets[k]
	}
	kernel.Product(wide(dx.In).At(site.first, at), kernel.Zero, shares, dSummaries.At(0, at), site.tokens, headWidth, s.mains)
	kernel.Product(r, kernel.Repeat(offsets), wide(x.In).At(site.first, at), s.dSummariesT.At(at, 0), site.tokens, s.mainPad, headWidth)
	kernel.Dots(s.dScores.At(h, site.first).Data[:site.tokens], shares, r, s.mainPad)
	kernel.Mul(shares, r, kernel.Repeat(s.inverses.At(slot, h*s.mainPad).Data), site.tokens, s.mainPad)
}

func (s *attend) votesBackward(site site, h int, dVotes []float32) {
	voting, dots, dScores := s.voting[h][site.first:][:site.tokens], s.dots[:site.tokens], s.dScores.At(h, site.first).Data
	kernel.Gather(s.room, s.votes.At(0, h*s.pad), voting, 1, s.pad)
	kernel.Dots(dots, s.room, kernel.Repeat(dVotes), s.pad)
	for j, term := range voting {
		dScores[j] += dots[j] * (1 - term.Weight)
	}
	kernel.Scatter(s.dVotes.At(0, h*s.pad), kernel.Repeat(dVotes), voting, site.tokens, s.pad)
}

func (s *attend) scoreBackward(x, dx *fused.Values, h int) {
	count, at := len(s.tokens), h*headWidth
	dScores, dBiases := s.dScores.Row(h, count), s.lagBias.In(dx.Weights).Row(h, numberKnots)
	kernel.Scatter(s.dOpen.At(0, h*s.mainPad), s.shares.At(0, h*s.mainPad), s.weighted[h][:count], 1, s.mainPad)
	for j, t := range s.tokens {
		dBiases[t.lag] += dScores[j]
	}
	dTokens, dQuery := wide(dx.In).At(0, at), s.query.In(dx.Weights).At(0, at)
	kernel.Product(dTokens, dTokens, kernel.Matrix{Data: dScores, Stride: 1}, s.query.In(x.Weights).At(0, at), count, headWidth, 1)
	kernel.Product(dQuery, dQuery, kernel.Repeat(dScores), wide(x.In).At(0, at), 1, headWidth, count)
}

// unprepare is the backward pass of Prepare.
func (s *attend) unprepare(x, dx *fused.Values) {
	kernel.MulAdd(s.edgeBias.In(dx.Weights), s.dOpen, s.open, s.rows, s.open.Stride)
	for h := range heads {
		kernel.MulAdd(s.edgeVotes.In(dx.Weights).At(0, h*s.pad), s.dVotes.At(0, h*s.pad), s.edges(x.Mask), s.rows, s.pad)
	}
	if dx.Mask == nil {
		return
	}
	dMask := s.edges(dx.Mask)
	for h := range heads {
		kernel.MulAdd(dMask, s.dVotes.At(0, h*s.pad), s.edgeVotes.In(x.Weights).At(0, h*s.pad), s.rows, s.pad)
	}
	kernel.Mul(s.dOpen, s.dOpen, s.strengths, s.rows, s.open.Stride)
	for v := range s.rows {
		from, to := s.dOpen.Row(v, s.dOpen.Stride), dMask.Row(v, s.rows)
		for k, u := range s.shape.Main {
			to[u] += from[k] + from[s.mainPad+k]
		}
	}
}
