package kernel

import "unsafe"

// Lookups are the tables that Share reads. Each token has two Terms, whose weights are ignored.
type Lookups struct {
	Terms []Term
	// The first term names a row of each table, and the second one more of Bias.
	// Bias and Votes have one stride.
	Open, Bias, Votes Matrix
}

// Share is a masked softmax down each column, in one pass. Over tokens j with terms (v, l):
//
//	scores_j = exp(scores_j + Bias[v] + Bias[l]), clamped as by Exp
//	mass     = floor + Σ_j Open[v]·scores_j
//	shares_j = Open[v]·scores_j / mass
//	vote     = Σ_j shares_j·Votes[v]
//
// scores and shares have one stride, and as many columns as mass is long.
func Share(scores, shares Matrix, mass, vote []float32, in *Lookups, floor, limit float32) {
	tokens, cols := len(in.Terms)/2, len(mass)
	checkShape(tokens, cols)
	checkVectors(vote, mass)
	var first, second uint32
	for j := 0; j+1 < len(in.Terms); j += 2 {
		first, second = max(first, uint32(in.Terms[j].Row)), max(second, uint32(in.Terms[j+1].Row))
	}
	if scores.Stride != shares.Stride || in.Bias.Stride != in.Votes.Stride {
		panic(badShape)
	}
	use.share(scores.first(tokens, cols), shares.first(tokens, cols), &mass[0], &vote[0],
		in.Open.first(int(first)+1, cols), in.Bias.first(int(max(first, second))+1, cols), in.Votes.first(int(first)+1, cols),
		(*int32)(unsafe.Pointer(&in.Terms[0])), 4*scores.Stride, 4*in.Open.Stride, 4*in.Bias.Stride, tokens, cols, floor, min(limit, MaxExponent))
}

func shareGo(scores, shares, mass, vote, open, bias, votes *float32, terms *int32, stride, openStride, biasStride, rows, cols int, floor, limit float32) {
	all, masses, means := unsafe.Slice((*Term)(unsafe.Pointer(terms)), 2*rows), Fill(span(mass, 0, cols), floor), Fill(span(vote, 0, cols), 0)
	for j := range rows {
		v, l := int(all[2*j].Row), int(all[2*j+1].Row)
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
}
