package trigger

import (
	"math"
	"slices"

	"github.com/nextwhen/nextwhen/internal/model/kernel"
)

// startWithActivity fits the design, with as much of each cause in activity as sessions can account for.
func (f *fitter) startWithActivity() {
	leaders := 0
	for block, cause := range f.causes[:len(f.causes)-1] {
		if share := f.symmetry(cause); share < 1 {
			f.discount(block, float32(share))
			leaders++
		}
	}
	// If every other type leads the effect, nothing shows that there are sessions.
	if f.start(leaders < f.shown-1); f.setApart() {
		f.start(true)
	}
}

// symmetry returns how closely a cause follows the effect, as a share of how closely it precedes it.
// Sessions look the same backwards in time, so no more than this share of a cause's effects can be their doing.
// It is 1 unless the difference is clear, under some decay.
func (d *design) symmetry(cause int32) float64 {
	const never, standardErrors = 1e6, 2.5
	for _, st := range d.strata {
		g := st.find(cause)
		// The effects between two causes make one trial, since a burst of them is no more evidence than one.
		for effects := st.group.positions; g != nil && len(effects) > 0; {
			next, _ := slices.BinarySearch(g.positions, effects[0])
			before, after, count := never, never, len(effects)
			if next > 0 {
				before = st.events[effects[0]].at - st.events[g.positions[next-1]].at
			}
			if next < len(g.positions) {
				count, _ = slices.BinarySearch(effects, g.positions[next])
				after = st.events[g.positions[next]].at - st.events[effects[count-1]].at
			}
			d.ages, effects = append(d.ages, float32(before), float32(after)), effects[count:]
		}
	}
	const lanes = kernel.Lanes
	trials, symmetry := len(d.ages)/2, 1.0
	// Each row of left is the closeness before a trial, and then after it.
	left := kernel.Matrix{Data: d.fade().Data, Stride: 2 * lanes}
	var sums, products [2 * lanes]float32
	var crossed [lanes]float32
	kernel.SumRows(sums[:], nil, left, trials)
	kernel.MulAdd(kernel.Repeat(products[:]), left, left, trials, 2*lanes)
	kernel.MulAdd(kernel.Repeat(crossed[:]), left, left.At(0, lanes), trials, lanes)
	for k := range d.scale.Decays {
		before, after, squares := float64(sums[k]), float64(sums[lanes+k]), float64(products[k]+products[lanes+k]-2*crossed[k])
		if before-after > standardErrors*math.Sqrt(max(1, squares)) {
			symmetry = min(symmetry, after/before)
		}
	}
	return symmetry
}

// discount leaves only a share of a cause's events in activity.
func (d *design) discount(block int, share float32) {
	const leastShare = 0.01 // far above the rounding error of the subtraction
	subtract := func(row, events []float32) {
		activity := d.activity(row)
		for k, x := range events {
			activity[k] = max(0, activity[k]-(1-max(leastShare, share))*x)
		}
	}
	for i := range d.outcomes {
		row := d.x.Row(i, d.columns)
		subtract(row, d.block(row, block))
	}
	absent := slices.Clone(d.block(d.exposure, block))
	for u, st := range d.strata {
		if g := st.find(d.causes[block]); g != nil {
			subtract(d.integrals.Row(u, kernel.Lanes), g.exposure)
			for k, exposure := range g.exposure {
				absent[k] = max(0, absent[k]-exposure)
			}
		}
	}
	subtract(d.integrals.Row(len(d.strata), kernel.Lanes), absent)
}

// setApart takes out of activity the few types that bring far fewer effects than it predicts, such as a server's
// own events. They would make it look too weak for all the rest. It reports whether there were any.
func (f *fitter) setApart() bool {
	const leastPredicted = 20
	var apart []int
	for block := range f.causes[:len(f.causes)-1] {
		var seen, predicted float64
		activity, i := f.activity(f.best.theta), 0
		for u, st := range f.strata {
			if g := st.find(f.causes[block]); g != nil {
				predicted += float64(f.best.habits[u]) * dot(activity, g.exposure)
				for j := range st.outcomes {
					seen += float64(f.background[i+j]) * dot(activity, f.block(f.x.Row(i+j, f.columns), block))
				}
			}
			i += len(st.outcomes)
		}
		if predicted > leastPredicted && seen < predicted/2 {
			apart = append(apart, block)
		}
	}
	if 2*len(apart) >= len(f.causes) {
		return false
	}
	for _, block := range apart {
		f.discount(block, 0)
	}
	return len(apart) > 0
}

func dot(x, y []float32) (total float64) {
	for k, value := range x {
		total += float64(value * y[k])
	}
	return total
}
