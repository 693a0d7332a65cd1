package eval

import (
	"cmp"
	"slices"
	"sort"
)

// span is a wait that ended in an event or, if censored, is only known to be longer.
type span struct {
	length   float64
	censored bool
}

// distribution is the Kaplan–Meier estimate of how long spans last. Leaving
// censored spans out instead would make waits look shorter than they are.
type distribution struct {
	// shares[i] of the spans end by lengths[i], which ascend.
	lengths, shares []float64
	// reach is the longest span: nothing is known past it, unless all have ended.
	reach float64
}

// kaplanMeier reorders spans.
func kaplanMeier(spans []span) distribution {
	slices.SortFunc(spans, func(a, b span) int {
		if a.length != b.length || a.censored == b.censored {
			return cmp.Compare(a.length, b.length)
		}
		if a.censored { // it was still at risk when the other ended
			return 1
		}
		return -1
	})
	var d distribution
	surviving := 1.0
	for i, s := range spans {
		d.reach = s.length
		if !s.censored {
			surviving *= 1 - 1/float64(len(spans)-i)
			d.lengths, d.shares = append(d.lengths, s.length), append(d.shares, 1-surviving)
		}
	}
	return d
}

// share returns the share of spans shorter than length, if the data can tell.
func (d distribution) share(length float64) (share float64, known bool) {
	if shorter := sort.SearchFloat64s(d.lengths, length); shorter > 0 {
		share = d.shares[shorter-1]
	}
	return share, length <= d.reach || share == 1
}

// quantile returns the length by which a share of the spans have ended, if the data can tell.
func (d distribution) quantile(share float64) (length float64, known bool) {
	at := sort.SearchFloat64s(d.shares, share)
	if at == len(d.shares) {
		return 0, false
	}
	return d.lengths[at], true
}
