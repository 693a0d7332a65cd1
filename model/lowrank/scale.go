package lowrank

import (
	"errors"
	"math"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/internal/buckets"
	"github.com/nextwhen/nextwhen/model/internal/clock"
	"github.com/nextwhen/nextwhen/model/internal/kernel"
)

const (
	// decayRatio is the factor between neighbouring decays. Two squarings lead
	// from one exponential to the next, so a single exp serves them all.
	decayRatio = 4
	maxDecays  = 12
	// The decays are chosen from at most so many gaps, and spans of histories.
	gapSample, spanSample = 20_000, 2000
)

// scale is the time that kernels decay in, and their decays δ_k = Slowest·4^k.
type scale struct {
	// Clock, if not nil, rescales each gap. Otherwise time is in seconds.
	Clock   *clock.Clock `json:"clock,omitempty"`
	Slowest float64      `json:"slowest"`
	Decays  int          `json:"decays"`
}

// perDecay holds a number for each decay, without allocating.
type perDecay [maxDecays]float64

// perTerm holds a number for each term of an intensity: the constant, then each decay.
type perTerm [1 + maxDecays]float64

func (t *perTerm) decaying() *perDecay { return (*perDecay)(t[1:]) }

// fitScale lets 1/δ span the gaps of data from their 1st percentile to their
// 99th, or to the median length of a history if that is longer.
func fitScale(data *model.Data, c *clock.Clock) *scale {
	s := &scale{Clock: c}
	var gaps, spans []float64
	for i := 0; i < len(data.Samples); i += 1 + len(data.Samples)/gapSample {
		sample := &data.Samples[i]
		if gap, _ := s.warp(sample.Start(), sample.Gap); gap > 0 && !sample.Censored {
			gaps = append(gaps, gap)
		}
	}
	for i := 0; i < len(data.Samples); i += 1 + len(data.Samples)/spanSample {
		entries, span := data.Samples[i].History.Entries, 0.0
		for j := range entries[1:] {
			span += s.between(entries[j], entries[j+1])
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
	s.Decays = min(maxDecays, 1+int(math.Round(math.Log(longest/shortest)/math.Log(decayRatio))))
	return s
}

func (s *scale) validate() error {
	const extreme = 1e15
	if s == nil || s.Decays < 1 || s.Decays > maxDecays || s.Slowest < 1/extreme || s.Slowest > extreme {
		return errors.New("the decays are out of range")
	}
	if s.Clock != nil {
		return s.Clock.Validate()
	}
	return nil
}

// warp returns a gap after an event at start on this scale, and the scale's speed there.
func (s *scale) warp(start event.Time, gap float64) (age, speed float64) {
	if s.Clock == nil {
		return gap, 1
	}
	return s.Clock.At(start, gap)
}

// unwarp inverts warp.
func (s *scale) unwarp(start event.Time, age float64) float64 {
	if s.Clock == nil {
		return age
	}
	return s.Clock.Gap(start, age)
}

// between returns the time between two consecutive events.
func (s *scale) between(earlier, later event.Entry) float64 {
	age, _ := s.warp(earlier.Time, later.Time.Since(earlier.Time))
	return age
}

func (s *scale) decay(k int) float64 { return math.Ldexp(s.Slowest, 2*k) }

// fade returns exp(−δ_0·age) and 1 minus that, each with all its digits.
func (s *scale) fade(age float64) (left, faded float64) {
	x := s.Slowest * age
	if x > 1.0/32 {
		left = math.Exp(-x)
		return left, 1 - left
	}
	square := x * x // Taylor's series is quicker than math.Expm1
	faded = x * (1 - x*(1./2) + square*(1./6-x*(1./24)+square*(1./120-x*(1./720)+square*(1./5040))))
	return 1 - faded, faded
}

// fadedNext turns 1 − exp(−x) into 1 − exp(−4x). In this form, no precision is lost.
func fadedNext(faded float64) float64 {
	faded *= 2 - faded
	return faded * (2 - faded)
}

// leftNext turns exp(−x) into exp(−4x). Taking 1 − faded instead would leave about 1e-16 for ever, and of
// a billion events a second that outweighs a slow baseline. The floor keeps clear of subnormal numbers.
func leftNext(left float64) float64 {
	const floor = 1e-30
	left *= left
	return left*left + floor
}

// remaining sets dst[k] = exp(−δ_k·age).
func (s *scale) remaining(dst *perDecay, age float64) {
	left, _ := s.fade(age)
	for k := range s.Decays {
		dst[k], left = left, leftNext(left)
	}
}

// fadeAll sets each row of dst, which is one vector, to exp(age·exponents).
func fadeAll(dst kernel.Matrix, ages, exponents []float32) {
	const faded = 50 // exp(−50) stands for 0
	kernel.Product(dst, kernel.Zero, kernel.Matrix{Data: ages, Stride: 1}, kernel.Repeat(exponents), len(ages), kernel.Lanes, 1)
	all := dst.Data[:len(ages)*kernel.Lanes]
	kernel.Exp(all, all, faded)
}

// integrals sets dst[k] = ∫₀^age exp(−δ_k·t) dt.
func (s *scale) integrals(dst *perDecay, age float64) {
	_, faded := s.fade(age)
	lifetime := 1 / s.Slowest
	for k := range s.Decays {
		dst[k], faded, lifetime = faded*lifetime, fadedNext(faded), lifetime/decayRatio
	}
}
