package model

import "github.com/nextwhen/nextwhen/event"

// withoutJunk returns the leading types that are worth a row, of some in falling order of count.
//
// Ids in the type field make a long, flat tail of types that are each seen a few times. Nothing can be learned
// of them one by one, and their number would choose the family and set the cost. Real types, however
// many, either differ widely in their counts or have no far commoner ones beside them.
func withoutJunk(types []event.Type, counts []int) []event.Type {
	const (
		// The tail starts by rank firstRank or a multiple of it, and is tailRatio times as long as that.
		firstRank, tailRatio = 32, 4
		// It is flat if counts fall by at most flatRatio over a tenfold rise in rank.
		flatRatio = 3
		// Types that are commonRatio times as common hold commonShare of the events, unless the tail is vast.
		commonRatio, commonShare, vast = 10, 0.01, 10_000
	)
	// The longer the tail, the more often each of its types may be seen.
	mostSeen := min(100, max(2, len(types)/100))
	for rank := firstRank; rank*tailRatio <= len(types); rank *= 2 {
		level := counts[types[rank]]
		if level > mostSeen || level > flatRatio*counts[types[min(10*rank, len(types)-1)]] {
			continue
		}
		var kept, common, total int
		for _, t := range types {
			if total += counts[t]; counts[t] >= commonRatio*level {
				common += counts[t]
			}
			if counts[t] > level+(level+1)/2 {
				kept++
			}
		}
		if float64(common) >= commonShare*float64(total) || len(types) > vast && level <= flatRatio {
			return types[:max(1, kept)]
		}
	}
	return types
}
