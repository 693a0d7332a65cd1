package clock

import (
	"math"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model/internal/kernel"
)

// Steps is a total hazard that is constant in each bin of a clock:
// Σ_u λ_u(τ) = Rates[bin of z(τ)]·z′(τ). It answers a forecast's questions about time.
type Steps struct {
	Clock *Clock
	// Rates holds a positive rate for each bin. Call Restart after changing it.
	Rates []float64
	spent []float64 // the hazard at each bin's start
	start event.Time
	// here is the last place located: a prediction asks about one gap many times.
	here place
	// hazards and through are room for each bin's hazard, negated, and the chance of getting through it.
	hazards, through []float32
}

type place struct {
	bin           int
	gap, z, slope float64
}

// NewSteps returns steps on a clock, with no rates yet.
func NewSteps(c *Clock) Steps {
	bins := len(c.Bins)
	return Steps{Clock: c, Rates: make([]float64, bins), spent: make([]float64, bins), hazards: kernel.Alloc(kernel.Pad(bins)), through: kernel.Alloc(kernel.Pad(bins))}
}

// Restart applies Rates to the interval that follows an event at start.
func (s *Steps) Restart(start event.Time) {
	s.start, s.here.gap = start, math.NaN()
	bins := s.Clock.Bins
	for k, sum := 1, 0.0; k < len(bins); k++ {
		sum += s.Rates[k-1] * (bins[k] - bins[k-1])
		s.spent[k] = sum
	}
}

// Locate returns the bin that a gap falls in, with z and its slope there.
func (s *Steps) Locate(gap float64) (bin int, z, slope float64) {
	if gap != s.here.gap {
		z, slope = s.Clock.At(s.start, gap)
		s.here = place{s.Clock.Bin(z), gap, z, slope}
	}
	return s.here.bin, s.here.z, s.here.slope
}

// Total implements model.Forecast.
func (s *Steps) Total(gap float64) float64 {
	bin, _, slope := s.Locate(gap)
	return s.Rates[bin] * slope
}

// Hazard implements model.Forecast.
func (s *Steps) Hazard(gap float64) float64 {
	bin, z, _ := s.Locate(gap)
	return s.spent[bin] + s.Rates[bin]*(z-s.Clock.Bins[bin])
}

// Gap implements model.Forecast.
func (s *Steps) Gap(hazard float64) float64 {
	bin := segment(s.spent, hazard)
	return s.Clock.Gap(s.start, s.Clock.Bins[bin]+(hazard-s.spent[bin])/s.Rates[bin])
}

// Waiting sets dst so that Σ_bin rate[bin]·dst[bin] is the chance that the next
// event comes from a part of the hazard with those rates, given that it comes
// between the gaps from and until. Past until, only the rates at from count.
func (s *Steps) Waiting(dst []float32, from, until float64) {
	clear(dst)
	last, end, _ := s.Locate(until)
	first, z, _ := s.Locate(from)
	if end <= z {
		dst[first] = float32(1 / s.Rates[first])
		return
	}
	for bin := first; bin <= last; bin++ {
		next := end
		if bin < last {
			next = s.Clock.Bins[bin+1]
		}
		s.hazards[bin], z = float32(-s.Rates[bin]*(next-z)), next
	}
	kernel.Exp(s.through, s.hazards, kernel.MaxExponent)
	survival, total := 1.0, 0.0
	for bin := first; bin <= last && survival > 1e-12; bin++ {
		ends := 1 - float64(s.through[bin])
		if x := float64(s.hazards[bin]); x > -0.125 { // that difference has lost its digits, but Taylor's series has them
			ends = -x * (1 + x*(1./2+x*(1./6+x*(1./24+x*(1./120)))))
		}
		dst[bin] = float32(survival * ends / s.Rates[bin])
		survival, total = survival*(1-ends), total+survival*ends
	}
	for bin, scale := first, float32(1/total); bin <= last; bin++ {
		dst[bin] *= scale
	}
}
