package kernel

import "unsafe"

// Token names the rows of tables that stand for one event.
type Token struct{ Cause, Lag int32 }

func tokensAt(first *int32, n int) []Token { return unsafe.Slice((*Token)(unsafe.Pointer(first)), n) }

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
