package outcome

import (
	"math"
	"slices"
	"sort"
)

// chooseEdges cuts the time ahead into bins, up to the furthest that the data saw. waits is a sorted sample of the seconds to the target.
//
// Named horizons are edges, so that their chances need no interpolation, and so are the halves and the double of the longest.
// The rest go where waits are many and bins are wide.
func chooseEdges(horizons, waits []float64, furthest, tick float64) []float64 {
	furthest = max(furthest, tick)
	edges := []float64{furthest}
	add := func(edge float64) {
		if at, found := slices.BinarySearch(edges, edge); !found && edge < furthest && len(edges) < bins {
			edges = slices.Insert(edges, at, edge)
		}
	}
	onTick := func(seconds float64) float64 { return max(1, math.Round(seconds/tick)) * tick }
	if len(waits) > 0 && waits[len(waits)/200] == 0 {
		add(0)
	}
	for _, seconds := range horizons[max(0, len(horizons)-bins/2):] {
		add(seconds)
	}
	if len(horizons) > 0 {
		longest := min(horizons[len(horizons)-1], furthest)
		for _, factor := range []float64{1. / 2, 1. / 4, 1. / 8, 2} {
			add(onTick(factor * longest))
		}
	}
	for len(edges) < bins {
		best, need := 0.0, 0.0
		for i, upper := range edges {
			lower := tick / 2
			if i > 0 {
				lower = max(lower, edges[i-1])
			}
			within := waits[countUpTo(waits, lower):max(countUpTo(waits, lower), countUpTo(waits, upper))]
			if len(within) > 0 && (i == 0 || edges[i-1] == 0) {
				lower = max(lower, within[len(within)/20]/2)
			}
			width, middle := math.Log(upper/lower), 0.5
			if len(within) > 0 {
				middle = min(max(math.Log(within[len(within)/2]/lower)/width, 0.25), 0.75)
			}
			const emptyShare = 0.02
			edge, size := onTick(lower*math.Exp(middle*width)), width*math.Sqrt(emptyShare+float64(len(within))/float64(1+len(waits)))
			if size > need && lower < edge && edge < upper {
				best, need = edge, size
			}
		}
		if need == 0 {
			break
		}
		add(best)
	}
	return edges
}

func countUpTo(sorted []float64, x float64) int {
	return sort.Search(len(sorted), func(i int) bool { return sorted[i] > x })
}
