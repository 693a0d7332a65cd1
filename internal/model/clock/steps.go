package clock

import (
	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/model/kernel"
)

// Steps is a total hazard that is constant in each bin of a clock:
// Σ_u λ_u(τ) = Rates[bin of z(τ)]·z′(τ). It answers a forecast's questions about time.
type Steps struct {
	Clock *Clock
	// Rates holds a positive rate for each bin. Call Restart after changing it.
	Rates []float64
	spent []float64 // the hazard at each bin's start
	start event.Time
	// located holds the last places asked about, since predictions ask about the same few. An empty one has no slope.
	located [8]place
	oldest  int
	// hazards and through are room for each bin's hazard, negated, and the chance of getting through it.
	hazards, through []float32
}

type place struct {
	bin           int
	start         event.Time
	gap, z, slope float64
}

// NewSteps returns steps on a clock, with no rates yet.
func NewSteps(c *Clock) Steps {
	bins := len(c.Bins)
	return Steps{Clock: c, Rates: make([]float64, bins), spent: make([]float64, bins), hazards: kernel.Alloc(kernel.Pad(bins)), through: kernel.Alloc(kernel.Pad(bins))}
}

// Restart applies Rates to the interval that follows an event at start.
func (s *Steps) Restart(start event.Time) {
	s.start = start
	bins := s.Clock.Bins
	rates, spent := s.Rates[:len(bins)], s.spent[:len(bins)]
	for k, sum := 1, 0.0; k < len(bins); k++ {
		sum += rates[k-1] * (bins[k] - bins[k-1])
		spent[k] = sum
	}
}

// Locate returns the bin that a gap falls in, with z and its slope there.
func (s *Steps) Locate(gap float64) (bin int, z, slope float64) {
	at := 0
	for at < len(s.located) && s.located[at].gap != gap {
		at++
	}
	if at == len(s.located) {
		at, s.oldest = s.oldest, (s.oldest+1)%len(s.located)
	}
	p := &s.located[at]
	if p.gap != gap || p.slope == 0 || p.start != s.start && !s.Clock.Cycle.even(gap) {
		z, slope = s.Clock.At(s.start, gap)
		*p = place{s.Clock.Bin(z), s.start, gap, z, slope}
	}
	return p.bin, p.z, p.slope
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
	rates, hazards, through := s.Rates[first:last+1], s.hazards[first:last+1], s.through[first:last+1]
	for k, next := range s.Clock.Bins[first+1 : last+1] {
		hazards[k], z = float32(rates[k]*(z-next)), next
	}
	hazards[last-first] = float32(rates[last-first] * (z - end))
	kernel.Exp(s.through, s.hazards, kernel.MaxExponent)
	survival, total, waiting := float32(1), float32(0), dst[first:last+1]
	for k := 0; k < len(hazards) && survival > 1e-12; k++ {
		ends := 1 - through[k]
		if x := hazards[k]; x > -0.125 { // that difference has lost its digits, but Taylor's series has them
			ends = -x * (1 + x*(1./2+x*(1./6+x*(1./24+x*(1./120)))))
		}
		waiting[k] = survival * ends / float32(rates[k])
		survival, total = survival*through[k], total+survival*ends
	}
	kernel.Scale(dst, 1/total)
}
