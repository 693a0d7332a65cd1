// Package buckets sorts durations several times quicker than comparisons alone do.
package buckets

import (
	"math"
	"math/bits"
	"slices"
)

// Sort sorts numbers that are not negative. Their bits rise as they do, so the
// leading ones deal them into buckets of a few each, which are then sorted apart.
func Sort(x []float64) {
	least, most := uint64(math.MaxUint64), uint64(0)
	for _, value := range x {
		least, most = min(least, key(value)), max(most, key(value))
	}
	if least >= most {
		return
	}
	shift := max(0, bits.Len64(most-least)-bits.Len(uint(len(x))))
	// next[b] is where the next number of bucket b goes, and so at last where the bucket ends.
	next := make([]int32, (most-least)>>shift+2)
	for _, value := range x {
		next[(key(value)-least)>>shift+1]++
	}
	for b := range next[1:] {
		next[b+1] += next[b]
	}
	for _, value := range slices.Clone(x) {
		at := &next[(key(value)-least)>>shift]
		x[*at] = value
		*at++
	}
	start := int32(0)
	for _, end := range next {
		if end-start > 1 {
			slices.Sort(x[start:end])
		}
		start = end
	}
}

// key leaves out the sign, so that −0 is 0.
func key(x float64) uint64 { return math.Float64bits(x) & math.MaxInt64 }
