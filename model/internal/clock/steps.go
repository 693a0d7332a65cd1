package clock

import (
	"math"

	"github.com/nextwhen/nextwhen/event"
)

// Steps is a total hazard that is constant in each bin of a clock:
// Σ_u λ_u(τ) = Rates[bin of z(τ)]·z′(τ). It answers a forecast's questions about time.
type Steps struct {
	Clock *Clock
	// Rates holds a positive rate for each bin. Call Restart after changing it.
	Rates []float64
	spent []float64 // the hazard at each bin's start
	start event.Time
}

// NewSteps returns steps on a clock, with no rates yet.
func NewSteps(c *Clock) Steps {
	return Steps{Clock: c, Rates: make([]float64, len(c.Bins)), spent: make([]float64, len(c.Bins))}
}

// Restart applies Rates to the interval that follows an event at start.
func (s *Steps) Restart(start event.Time) {
	s.start = start
	bins := s.Clock.Bins
	for k := 1; k < len(bins); k++ {
		s.spent[k] = s.spent[k-1] + s.Rates[k-1]*(bins[k]-bins[k-1])
	}
}

// Locate returns the bin that a gap falls in, with z and its slope there.
func (s *Steps) Locate(gap float64) (bin int, z, slope float64) {
	z, slope = s.Clock.At(s.start, gap)
	return s.Clock.Bin(z), z, slope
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
	first, z, _ := s.Locate(from)
	last, end, _ := s.Locate(until)
	if end <= z {
		dst[first] = float32(1 / s.Rates[first])
		return
	}
	survival, total := 1.0, 0.0
	for bin := first; bin <= last && survival > 1e-12; bin++ {
		next := end
		if bin < last {
			next = s.Clock.Bins[bin+1]
		}
		mass := -survival * math.Expm1(-s.Rates[bin]*(next-z))
		dst[bin] = float32(mass / s.Rates[bin])
		survival, total, z = survival-mass, total+mass, next
	}
	for bin := first; bin <= last; bin++ {
		dst[bin] *= float32(1 / total)
	}
}
