package trigger

import (
	"math"
	"slices"

	"github.com/nextwhen/nextwhen/internal/model/timescale"
)

// delaySample bounds the effects whose delays give a median.
const delaySample = 1000

// delay returns the median seconds from a cause to the effects that its block accounts for, once θ has been evaluated.
// It is read from the events themselves, since a sum of decays cannot peak at a fixed delay, as a time-out does.
func (f *fitter) delay(cause int32, block int) float32 {
	const goldenRatio = 0.6180339887498949 // its multiples spread evenly over [0, 1)
	var delays []float64
	theta, step := f.block(f.best.theta, block), max(f.explained(block)/delaySample, 1)
	i, due := 0, step/2
	for _, st := range f.strata {
		for _, at := range st.outcomes {
			rate := 0.0
			for k, x := range f.block(f.x.Row(i, f.columns), block) {
				rate += float64(theta[k] * x)
			}
			for due -= rate * float64(f.rates[i]); due < 0; due += step {
				_, share := math.Modf(float64(1+len(delays)) * goldenRatio)
				delays = append(delays, st.ageOfParent(st.find(cause), at, theta, share*rate)/f.scale.Slowest)
			}
			i++
		}
	}
	slices.Sort(delays)
	return float32(delays[len(delays)/2])
}

// ageOfParent goes back through a group's events before a position, until their rates add up to the given one.
func (c *chain) ageOfParent(g *group, at int32, theta []float32, rate float64) (age float64) {
	unit := timescale.Scale{Slowest: 1, Decays: len(theta)}
	var left timescale.PerDecay
	earlier, _ := slices.BinarySearch(g.positions, at)
	for _, position := range slices.Backward(g.positions[max(0, earlier-furthest):earlier]) {
		age = c.events[at].at - c.events[position].at
		unit.Remaining(&left, age)
		for k, coefficient := range theta {
			rate -= float64(coefficient) * left[k]
		}
		if rate <= 0 {
			break
		}
	}
	return age
}
