package sim

import (
	"math"

	"github.com/nextwhen/nextwhen/model"
)

// pace is how fast a rollout's events came, from which the rest of it is extrapolated. A renewal process has about
// T / E[min(gap, T)] events within T. That holds both for a steady user and for one who may leave for good at each event.
type pace struct {
	// waited sums the expected gaps, and shares each row's part of the events.
	waited float64
	shares []float64
}

func (p *pace) reset() {
	p.waited = 0
	clear(p.shares)
}

// add takes one event with its forecast. The expected gap, unlike the drawn one, tells of rare long silences.
func (p *pace) add(f model.Forecast, shares []float32, left float64) {
	for row, share := range shares {
		p.shares[row] += float64(share)
	}
	p.waited += meanGap(f, left)
}

// counts returns each row's expected count in some more seconds. It spoils the pace.
func (p *pace) counts(seconds float64) []float64 {
	for row := range p.shares {
		p.shares[row] *= seconds / max(p.waited, math.SmallestNonzeroFloat32)
	}
	return p.shares
}

// meanGap returns E[min(gap, limit)] = ∫ exp(−hazard) from 0 to the limit. It takes the hazard
// as a line between the gaps at which it reaches some levels, which is exact for a steady rate.
func meanGap(f model.Forecast, limit float64) (mean float64) {
	var gap, hazard float64
	for level := 0.125; gap < limit && level < 20; level += min(level, 1) {
		next, reached := f.Gap(level), level
		if next >= limit {
			next, reached = limit, f.Hazard(limit)
		}
		survival := math.Exp(-hazard)
		if rise := reached - hazard; rise > 0 {
			survival *= -math.Expm1(-rise) / rise
		}
		mean, gap, hazard = mean+(next-gap)*survival, next, reached
	}
	return mean
}
