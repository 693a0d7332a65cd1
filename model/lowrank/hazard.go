package lowrank

import (
	"math"

	"github.com/nextwhen/nextwhen/internal/model/timescale"
)

func (f *predictor) Hazard(gap float64) float64 {
	age, _ := f.Warp(f.start, gap)
	return f.probe(age).hazard
}

// probe is the hazard at an age, and its first three derivatives: rate, −fall and curl.
type probe struct{ age, hazard, rate, fall, curl float64 }

func (f *predictor) probe(age float64) probe {
	hazard, rate, fall, curl := f.total[0]*age, f.total[0], 0.0, 0.0
	left, faded := f.Fade(age)
	decay, lifetime := f.Slowest, 1/f.Slowest
	for _, coefficient := range f.total[1:][:f.Decays] {
		part := coefficient * left
		hazard, rate, fall, curl = hazard+coefficient*lifetime*faded, rate+part, fall+decay*part, curl+decay*decay*part
		left, faded, decay, lifetime = timescale.LeftNext(left), timescale.FadedNext(faded), decay*timescale.Ratio, lifetime/timescale.Ratio
	}
	return probe{age, hazard, rate, fall, curl}
}

// Gap steps by the Taylor series of the hazard's inverse. Quantiles are mostly asked for in rising order, so it goes on
// from the last. The hazard is concave, so Newton's step ends below the answer from either side, and is the fallback.
func (f *predictor) Gap(hazard float64) float64 {
	const maxSteps, precision = 200, 1e-3 // the error after a step is about its fourth power
	if !(hazard > 0) {
		return f.Unwarp(f.start, 0)
	}
	p := &f.last
	if p.rate == 0 || hazard < p.hazard {
		*p = f.probe(0)
	}
	age, least := 0.0, 0.0
	for range maxSteps {
		pace := 1 / p.rate
		step := (hazard - p.hazard) * pace
		if p.age+step > least {
			least = p.age + step
		}
		if bend, twist := step*pace*p.fall, step*step*pace*p.curl; twist < 1 {
			step *= 1 + bend*(1+bend)/2 - twist*(1./6)
		}
		if age = p.age + step; age < least {
			age = least
		}
		if !(math.Abs(age-p.age) > precision*age) {
			break
		}
		*p = f.probe(age)
	}
	return f.Unwarp(f.start, age)
}
