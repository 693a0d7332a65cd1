package outcome

import (
	"math"
	"slices"
	"sort"

	"github.com/nextwhen/nextwhen/model"
)

// A feature is a byte: 0 if it is missing, and otherwise its category or its quantile.
const maxLevels, usualLevels = 256, 32

// feature describes one input.
type feature struct {
	// categories is 0 for a number.
	categories int
	// fine marks the clocks, which have the most levels: deadlines and schedules run on them.
	fine bool
	// geometric marks one whose levels are even on a logarithmic scale, however few moments each has.
	geometric bool
	// sparse marks one that is missing for most users, and then costs the network nothing.
	sparse bool
	// knots is the number of points through which the network draws a number's effect.
	knots int

	// levels counts those that it has, the missing one included.
	levels int
	// cuts are a number's, as ordered integers, and padded to a power of two.
	cuts []int64
	// firstRow is its first in the network's table, and knotStep the knots to a level.
	firstRow int32
	knotStep float32
}

func (f *feature) maxLevels() int {
	if f.fine {
		return maxLevels
	}
	return usualLevels
}

// ordered returns an integer that sorts as x does.
func ordered(x float32) int64 {
	bits := int64(int32(math.Float32bits(x)))
	return bits ^ bits>>63&math.MaxInt32
}

// chooseCuts returns the cuts that share some values among a feature's levels. It reorders the values.
func (f *feature) chooseCuts(values []float32) (cuts model.Floats) {
	values = slices.DeleteFunc(values, func(x float32) bool { return !(math.Abs(float64(x)) <= math.MaxFloat32) })
	slices.Sort(values)
	if positive := values[sort.Search(len(values), func(i int) bool { return values[i] > 0 }):]; f.geometric && len(positive) > 0 {
		least, most := float64(positive[len(positive)/200]), float64(positive[len(positive)-1])
		for level := range f.maxLevels() - 2 {
			cuts = append(cuts, float32(least*math.Pow(most/least, float64(level)/float64(f.maxLevels()-2))))
		}
		return slices.Compact(cuts)
	}
	for level := 1; level < f.maxLevels()-1 && f.categories == 0 && len(values) > 0; level++ {
		if x := values[level*len(values)/(f.maxLevels()-1)]; x > values[0] {
			cuts = append(cuts, x)
		}
	}
	return slices.Compact(cuts)
}

// greatestOf returns the greatest value that a geometric feature's cuts were chosen for.
func greatestOf(cuts model.Floats) float64 {
	if len(cuts) == 0 {
		return 0
	}
	least, last := float64(cuts[0]), float64(cuts[len(cuts)-1])
	return last * math.Pow(last/least, 1./(usualLevels-3))
}

func (f *feature) setCuts(cuts model.Floats) {
	if f.levels = f.categories + 1; f.categories > 0 {
		return
	}
	f.levels, f.cuts = len(cuts)+2, slices.Repeat([]int64{math.MaxInt64 / 2}, f.maxLevels())
	for i, x := range cuts {
		f.cuts[i] = ordered(x)
	}
}

// level is a binary search with no branch that depends on x, which would be mispredicted half the time.
func (f *feature) level(x float32) uint8 {
	if x != x {
		return 0
	}
	if f.categories > 0 {
		return uint8(min(int(x), f.categories-1) + 1)
	}
	key, below := ordered(x), 0
	for step := len(f.cuts) / 2; step > 0; step /= 2 {
		below += step &^ int((key-f.cuts[below+step-1])>>63)
	}
	return uint8(below + 1)
}
