// Package attend is masked multi-head attention, forwards and backwards. For
// each head, query u and token j:
//
//	w_ju  = Open_ju·exp(query_u·key_j + bias_ju)
//	m_u   = floor + Σ_j w_ju
//	out_u = [Σ_j w_ju·value_j / m_u, ln(m_u)/2, Σ_j w_ju·vote_ju / m_u]
//
// The floor lets a query attend to nothing. Queries fill the vector lanes.
package attend

import (
	"math"

	"github.com/nextwhen/nextwhen/internal/model/kernel"
)

const (
	// HeadWidth is each head's part of a key, a value and a query.
	HeadWidth = kernel.Lanes
	// scoreLimit clamps the logarithm of a weight.
	scoreLimit = 20
)

// Site is one use of attention within a batch.
type Site struct {
	// Slot numbers the site, and First counts the tokens of those before it.
	Slot, First     int
	Tokens, Queries int
}

// Operands are the matrices of a site, or their gradients.
type Operands struct {
	// Keys and Values have a row for each token.
	Keys, Values kernel.Matrix
	// QueriesT has a column for each query, padded with finite numbers.
	QueriesT kernel.Matrix
	// Lookups give each token's openness, bias and vote: in Open a column for each query,
	// padded, and in the others one for each head and such query. Only Forward reads them.
	Lookups kernel.Lookups
	// Voting asks Forward for the mean votes. They have no backward pass.
	Voting bool
	// Open is only ever a gradient, with a row for each token.
	Open kernel.Matrix
	// Out has a row for each query: each head's mean value, then each head's log mass, then each head's mean vote.
	Out kernel.Matrix
}

// Attention keeps what the backward pass of each site in a batch needs.
type Attention struct {
	heads, maxCols int
	floor          float32
	learning       bool
	// For each token: exp(score) and w/m. For each site: m. Columns are [head][query].
	exps, shares, masses []float32

	inverse, extras, offset, scratch []float32
	zeros                            []float32
	ownRows                          []kernel.Token
	clamped                          []int
	dOutT                            kernel.Matrix
}

// New returns attention for at most so many sites, of so many tokens and queries each.
// Unless it is for learning, it keeps nothing, and so stays in the nearest cache.
func New(heads int, floor float32, sites, tokens, queries int, learning bool) *Attention {
	cols := heads * kernel.Pad(queries)
	return &Attention{
		heads: heads, maxCols: cols, floor: floor, learning: learning,
		exps: kernel.Alloc(sites * tokens * cols), shares: kernel.Alloc(sites * tokens * cols), masses: kernel.Alloc(sites * cols),
		inverse: kernel.Alloc(cols), extras: kernel.Alloc(2 * cols), offset: kernel.Alloc(cols),
		zeros: kernel.Alloc(cols), ownRows: make([]kernel.Token, 0, tokens),
		scratch: kernel.Alloc(tokens * cols), dOutT: kernel.NewMatrix(heads*HeadWidth, kernel.Pad(queries)),
	}
}

func (a *Attention) view(buffer []float32, s Site) kernel.Matrix {
	return kernel.Matrix{Data: buffer[s.First*a.maxCols:], Stride: a.heads * kernel.Pad(s.Queries)}
}

// ByToken returns lookups with no bias and no votes, in which each token has its own row of open.
func (a *Attention) ByToken(s Site, open kernel.Matrix) kernel.Lookups {
	for j := len(a.ownRows); j < s.Tokens; j++ {
		a.ownRows = append(a.ownRows, kernel.Token{Cause: int32(j)})
	}
	return kernel.Lookups{Tokens: a.ownRows[:s.Tokens], Open: open, Bias: kernel.Repeat(a.zeros), Votes: kernel.Repeat(a.zeros)}
}

// Forward writes x.Out.
func (a *Attention) Forward(s Site, x *Operands) {
	pad := kernel.Pad(s.Queries)
	mass, in := a.masses[s.Slot*a.maxCols:][:a.heads*pad], x.Lookups
	logMass, votes := a.extras[:len(mass)], a.extras[len(mass):]
	for h := range a.heads {
		at, exps := h*HeadWidth, kernel.Matrix{Data: a.scratch, Stride: pad}
		shares := exps
		if a.learning {
			exps, shares = a.view(a.exps, s).At(0, h*pad), a.view(a.shares, s).At(0, h*pad)
		}
		in.Bias, in.Votes = x.Lookups.Bias.At(0, h*pad), x.Lookups.Votes.At(0, h*pad)
		kernel.Product(exps, kernel.Zero, x.Keys.At(0, at), x.QueriesT.At(at, 0), s.Tokens, pad, HeadWidth)
		kernel.Share(exps, shares, mass[h*pad:][:pad], votes[h*pad:], &in, a.floor, scoreLimit)
		kernel.ProductT(x.Out.At(0, at), kernel.Zero, shares, x.Values.At(0, at), s.Queries, HeadWidth, s.Tokens)
	}
	kernel.Log(logMass, mass)
	kernel.Scale(logMass, 0.5)
	extras := a.heads
	if x.Voting {
		extras *= 2
	}
	kernel.Transpose(x.Out.At(0, a.heads*HeadWidth), kernel.Matrix{Data: a.extras, Stride: pad}, extras, s.Queries)
}

// Backward follows Forward once. Given dx.Out, and the queries as rows, it adds
// to dx.Keys, dx.Values and dx.QueriesT, and overwrites dx.Open, unless it is nil.
//
// All follows from ∂L/∂w_ju = r_ju/m_u, where r_ju = dOut_u·(value_j − out_u) + ½·∂L/∂(the log mass).
func (a *Attention) Backward(s Site, x, dx *Operands, queries kernel.Matrix) {
	exps, shares := a.view(a.exps, s), a.view(a.shares, s)
	pad, cols, width := kernel.Pad(s.Queries), exps.Stride, a.heads*HeadWidth
	r := kernel.Matrix{Data: a.scratch, Stride: cols}
	clear(a.inverse) // so that the padding gets no gradient
	kernel.Transpose(a.dOutT, dx.Out, s.Queries, width)
	for h := range a.heads {
		at := h * HeadWidth
		kernel.Dots(a.offset[:s.Queries], x.Out.At(0, at), dx.Out.At(0, at), HeadWidth)
		for u := range s.Queries {
			a.inverse[h*pad+u] = 1 / a.masses[s.Slot*a.maxCols+h*pad+u]
			a.offset[u] = dx.Out.Data[u*dx.Out.Stride+width+h]/2 - a.offset[u]
		}
		kernel.Product(r.At(0, h*pad), kernel.Repeat(a.offset), x.Values.At(0, at), a.dOutT.At(at, 0), s.Tokens, pad, HeadWidth)
	}
	a.findClamped(s)
	if dx.Open.Data != nil {
		kernel.Mul(exps, exps, kernel.Repeat(a.inverse), s.Tokens, cols)
		kernel.Mul(dx.Open, exps, r, s.Tokens, pad)
		for h := 1; h < a.heads; h++ {
			kernel.MulAdd(dx.Open, exps.At(0, h*pad), r.At(0, h*pad), s.Tokens, pad)
		}
	}
	kernel.Mul(r, r, shares, s.Tokens, cols)
	for _, at := range a.clamped {
		r.Data[at] = 0
	}
	for h := range a.heads {
		at := h * HeadWidth
		dScores, dKeys, dValues, dQueriesT := r.At(0, h*pad), dx.Keys.At(0, at), dx.Values.At(0, at), dx.QueriesT.At(at, 0)
		kernel.Product(dValues, dValues, shares.At(0, h*pad), dx.Out.At(0, at), s.Tokens, HeadWidth, s.Queries)
		kernel.Product(dKeys, dKeys, dScores, queries.At(0, at), s.Tokens, HeadWidth, s.Queries)
		kernel.ProductT(dQueriesT, dQueriesT, x.Keys.At(0, at), dScores, HeadWidth, pad, s.Tokens)
	}
}

// findClamped lists the scores that stood at their limit, and so have no gradient.
// One that matters shows in its query's mass, which spares most sites the search.
func (a *Attention) findClamped(s Site) {
	exps, limit := a.view(a.exps, s), float32(0.99999*math.Exp(scoreLimit))
	a.clamped = a.clamped[:0]
	for col, inverse := range a.inverse[:exps.Stride] {
		if inverse == 0 || inverse*limit > 100 {
			continue
		}
		for at := col; at < s.Tokens*exps.Stride; at += exps.Stride {
			if exps.Data[at] >= limit {
				a.clamped = append(a.clamped, at)
			}
		}
	}
}
