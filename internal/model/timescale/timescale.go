// Package timescale holds the exponential decays that Hawkes kernels are sums of,
// and chooses them from the gaps of the data.
package timescale

import (
	"errors"
	"math"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/model/buckets"
	"github.com/nextwhen/nextwhen/internal/model/clock"
	"github.com/nextwhen/nextwhen/internal/model/kernel"
	"github.com/nextwhen/nextwhen/model"
)

const (
	// Ratio is the factor between neighbouring decays. Two squarings lead
	// from one exponential to the next, so a single exp serves them all.
	Ratio = 4
	// MaxDecays is the most decays of a scale. They fit in one vector of the kernels.
	MaxDecays = 12
	// The decays are chosen from at most so many gaps, and spans of histories.
	gapSample, spanSample = 20_000, 2000
)

// Scale is the time that kernels decay in, and their decays δ_k = Slowest·4^k.
type Scale struct {
	// Clock, if not nil, rescales each gap. Otherwise time is in seconds.
	Clock   *clock.Clock `json:"clock,omitempty"`
	Slowest float64      `json:"slowest"`
	Decays  int          `json:"decays"`
}

// PerDecay holds a number for each decay, without allocating.
type PerDecay [MaxDecays]float64

// PerTerm holds a number for each term of an intensity: the constant, then each decay.
type PerTerm [1 + MaxDecays]float64

// Decaying returns all terms but the constant.
func (t *PerTerm) Decaying() *PerDecay { return (*PerDecay)(t[1:]) }

// Fit lets 1/δ span the gaps of data from their 1st percentile to their
// 99th, or to the median length of a history if that is longer.
func Fit(data *model.Data, c *clock.Clock) *Scale {
	s := &Scale{Clock: c}
	var gaps, spans []float64
	for i := 0; i < len(data.Samples); i += 1 + len(data.Samples)/gapSample {
		sample := &data.Samples[i]
		if gap, _ := s.Warp(sample.Start(), sample.Gap); gap > 0 && !sample.Censored {
			gaps = append(gaps, gap)
		}
	}
	for i := 0; i < len(data.Samples); i += 1 + len(data.Samples)/spanSample {
		entries, span := data.Samples[i].History.Entries, 0.0
		for j := range entries[1:] {
			span += s.Between(entries[j], entries[j+1])
		}
		spans = append(spans, span)
	}
	if len(gaps) == 0 {
		gaps = append(gaps, 1)
	}
	buckets.Sort(gaps)
	buckets.Sort(spans)
	shortest, longest := gaps[len(gaps)/100], max(gaps[len(gaps)*99/100], spans[len(spans)/2])
	s.Slowest = 1 / longest
	s.Decays = min(MaxDecays, 1+int(math.Round(math.Log(longest/shortest)/math.Log(Ratio))))
	return s
}

// Validate checks a scale that was read from a file.
func (s *Scale) Validate() error {
	const extreme = 1e15
	if s == nil || s.Decays < 1 || s.Decays > MaxDecays || s.Slowest < 1/extreme || s.Slowest > extreme {
		return errors.New("the decays are out of range")
	}
	if s.Clock != nil {
		return s.Clock.Validate()
	}
	return nil
}

// Warp returns a gap after an event at start on this scale, and the scale's speed there.
func (s *Scale) Warp(start event.Time, gap float64) (age, speed float64) {
	if s.Clock == nil {
		return gap, 1
	}
	return s.Clock.At(start, gap)
}

// Unwarp inverts Warp.
func (s *Scale) Unwarp(start event.Time, age float64) float64 {
	if s.Clock == nil {
		return age
	}
	return s.Clock.Gap(start, age)
}

// Between returns the time between two consecutive events.
func (s *Scale) Between(earlier, later event.Entry) float64 {
	age, _ := s.Warp(earlier.Time, later.Time.Since(earlier.Time))
	return age
}

// Decay returns δ_k.
func (s *Scale) Decay(k int) float64 { return math.Ldexp(s.Slowest, 2*k) }

// Fade returns exp(−δ_0·age) and 1 minus that, each with all its digits.
func (s *Scale) Fade(age float64) (left, faded float64) {
	x := s.Slowest * age
	if x > 1.0/32 {
		left = math.Exp(-x)
		return left, 1 - left
	}
	square := x * x // Taylor's series is quicker than math.Expm1
	faded = x * (1 - x*(1./2) + square*(1./6-x*(1./24)+square*(1./120-x*(1./720)+square*(1./5040))))
	return 1 - faded, faded
}

// FadedNext turns 1 − exp(−x) into 1 − exp(−4x). In this form, no precision is lost.
func FadedNext(faded float64) float64 {
	faded *= 2 - faded
	return faded * (2 - faded)
}

// LeftNext turns exp(−x) into exp(−4x). Taking 1 − faded instead would leave about 1e-16 for ever, and of
// a billion events a second that outweighs a slow baseline. The floor keeps clear of subnormal numbers.
func LeftNext(left float64) float64 {
	const floor = 1e-30
	left *= left
	return left*left + floor
}

// Remaining sets dst[k] = exp(−δ_k·age).
func (s *Scale) Remaining(dst *PerDecay, age float64) {
	left, _ := s.Fade(age)
	for k := range s.Decays {
		dst[k], left = left, LeftNext(left)
	}
}

// Exponents returns the vector of −δ_k/δ_0, with which FadeAll takes ages in units of 1/δ_0.
func (s *Scale) Exponents() []float32 {
	exponents := kernel.Alloc(kernel.Lanes)
	for k := range s.Decays {
		exponents[k] = float32(-s.Decay(k) / s.Slowest)
	}
	return exponents
}

// FadeAll sets each row of dst, which is one vector, to exp(age·exponents).
func FadeAll(dst kernel.Matrix, ages, exponents []float32) {
	const faded = 50 // exp(−50) stands for 0
	kernel.Product(dst, kernel.Zero, kernel.Matrix{Data: ages, Stride: 1}, kernel.Repeat(exponents), len(ages), kernel.Lanes, 1)
	all := dst.Data[:len(ages)*kernel.Lanes]
	kernel.Exp(all, all, faded)
}

// Integrals sets dst[k] = ∫₀^age exp(−δ_k·t) dt.
func (s *Scale) Integrals(dst *PerDecay, age float64) {
	_, faded := s.Fade(age)
	lifetime := 1 / s.Slowest
	for k := range s.Decays {
		dst[k], faded, lifetime = faded*lifetime, FadedNext(faded), lifetime/Ratio
	}
}
