package kernel

import "unsafe"

// Token names the rows of tables that stand for one event.
type Token struct {
	Cause, Lag, Earlier int32
	// These each lie between a row and the next, which has their Weight.
	Age, Gap, Recurrence Term
}

// TokenWidth is the number of columns that Embed reads and writes.
const TokenWidth = 32

// Embed sets each row of dst, and of slope, to SiLU of the sum of its token's six
// places in a table. All have TokenWidth columns, and slope may be dst.
func Embed(dst, slope, table []float32, tokens []Token) {
	size := len(tokens) * TokenWidth
	if !use.embed(&dst[:size][0], &slope[:size][0], &table[0], &tokens[0].Cause, max(0, len(table)/TokenWidth-1), len(tokens), siluLimit) {
		panic(badShape)
	}
}

func tokensAt(first *int32, n int) []Token { return unsafe.Slice((*Token)(unsafe.Pointer(first)), n) }

func embedGo(dst, slope, table *float32, tokens *int32, tableRows, rows int, limit float32) bool {
	rowOf := func(matrix *float32, row int32) *[TokenWidth]float32 {
		return (*[TokenWidth]float32)(span(matrix, int(row)*4*TokenWidth, TokenWidth))
	}
	for j, t := range tokensAt(tokens, rows) {
		if int(max(uint32(t.Cause), uint32(t.Lag), uint32(t.Earlier), uint32(t.Age.Row), uint32(t.Gap.Row), uint32(t.Recurrence.Row))) >= tableRows {
			return false
		}
		out, cause, lag, earlier := rowOf(dst, int32(j)), rowOf(table, t.Cause), rowOf(table, t.Lag), rowOf(table, t.Earlier)
		for i := range out {
			out[i] = cause[i] + lag[i] + earlier[i]
		}
		for _, between := range [...]Term{t.Age, t.Gap, t.Recurrence} {
			below, above := rowOf(table, between.Row), rowOf(table, between.Row+1)
			for i := range out {
				out[i] += below[i] + between.Weight*(above[i]-below[i])
			}
		}
		for i, slopes := 0, rowOf(slope, int32(j)); i < len(out); i++ {
			slopes[i], out[i] = slopeAndSiLU(out[i], limit)
		}
	}
	return true
}

// Lookups are the tables that Share reads.
type Lookups struct {
	Tokens []Token
	// A token's Cause names a row of each table, and its Lag one more of Bias.
	// Bias and Votes have one stride.
	Open, Bias, Votes Matrix
}

// Share is a masked softmax down each column, in one pass. Over tokens j with cause v and lag l:
//
//	scores_j = exp(scores_j + Bias[v] + Bias[l]), clamped to ±limit
//	mass     = floor + Σ_j Open[v]·scores_j
//	shares_j = Open[v]·scores_j / mass
//	vote     = Σ_j shares_j·Votes[v]
//
// scores and shares have one stride, and as many columns as mass is long. scores may be shares.
func Share(scores, shares Matrix, mass, vote []float32, in *Lookups, floor, limit float32) {
	tokens, cols := len(in.Tokens), len(mass)
	checkShape(tokens, cols)
	checkVectors(vote, mass)
	causes := min(in.Open.rows(cols), in.Bias.rows(cols), in.Votes.rows(cols))
	if scores.Stride != shares.Stride || in.Bias.Stride != in.Votes.Stride ||
		!use.share(scores.first(tokens, cols), shares.first(tokens, cols), &mass[0], &vote[0], &in.Open.Data[0], &in.Bias.Data[0], &in.Votes.Data[0],
			&in.Tokens[0].Cause, 4*scores.Stride, 4*in.Open.Stride, 4*in.Bias.Stride, causes, in.Bias.rows(cols), tokens, cols, floor, min(limit, MaxExponent)) {
		panic(badShape)
	}
}

func shareGo(scores, shares, mass, vote, open, bias, votes *float32, tokens *int32, stride, openStride, biasStride, causes, lags, rows, cols int, floor, limit float32) bool {
	masses, means := Fill(span(mass, 0, cols), floor), Fill(span(vote, 0, cols), 0)
	for j, t := range tokensAt(tokens, rows) {
		v, l := int(t.Cause), int(t.Lag)
		if uint(v) >= uint(causes) || uint(l) >= uint(lags) {
			return false
		}
		score, share, opens := span(scores, j*stride, cols), span(shares, j*stride, cols), span(open, v*openStride, cols)
		first, second, cast := span(bias, v*biasStride, cols), span(bias, l*biasStride, cols), span(votes, v*biasStride, cols)
		for i := range score {
			score[i] = clampedExp(score[i]+first[i]+second[i], limit)
			share[i] = opens[i] * score[i]
			masses[i] += share[i]
			means[i] += share[i] * cast[i]
		}
	}
	for i, m := range masses {
		means[i] /= m
		for j := range rows {
			span(shares, j*stride, cols)[i] /= m
		}
	}
	return true
}
