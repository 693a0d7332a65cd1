package eval

import (
	"math"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
)

// Calibration compares the probabilities that a model gave with how often things happened.
type Calibration struct {
	// Next is for the probability of the likeliest next type.
	Next      Reliability `json:"next"`
	Within    []Within    `json:"within"`
	Rescaling Rescaling   `json:"waits"`
}

// Reliability groups predictions by the tenth that their probability falls in.
type Reliability struct {
	// Error is the mean distance between Predicted and Observed, by count.
	Error float64 `json:"error"`
	Bins  []Bin   `json:"bins"`
}

// Bin is a group of predictions: their mean probability, and the share that came true.
type Bin struct {
	Count     int     `json:"count"`
	Predicted float64 `json:"predicted"`
	Observed  float64 `json:"observed"`
}

// Within is the reliability of the chance of any event within some seconds.
type Within struct {
	Seconds float64 `json:"seconds"`
	Reliability
}

const bins = 10

func binOf(chance float64) int { return min(bins-1, int(chance*bins)) }

// newReliability takes bins that hold sums rather than means.
func newReliability(sums [bins]Bin) Reliability {
	r, total := Reliability{Bins: []Bin{}}, 0
	for _, sum := range sums {
		if count := float64(sum.Count); count > 0 {
			r.Bins = append(r.Bins, Bin{Count: sum.Count, Predicted: sum.Predicted / count, Observed: sum.Observed / count})
			r.Error += math.Abs(sum.Predicted - sum.Observed)
			total += sum.Count
		}
	}
	r.Error /= float64(max(1, total))
	return r
}

func nextReliability(guesses []guess, types *event.Types) Reliability {
	var sums [bins]Bin
	for _, g := range guesses {
		sum := &sums[binOf(g.chance)]
		sum.Count++
		sum.Predicted += g.chance
		if g.name == types.Name(g.actual) {
			sum.Observed++
		}
	}
	return newReliability(sums)
}

// horizonCheck gathers each sample's chance of an event within one horizon.
type horizonCheck struct {
	seconds float64
	// end is that of the tick which holds the horizon, as in a prediction.
	end     float64
	chances []float32
}

func newHorizonCheck(domain *model.Domain, seconds float64, samples int) horizonCheck {
	return horizonCheck{seconds: seconds, end: domain.Until(0, seconds), chances: make([]float32, samples)}
}

func (c horizonCheck) record(sample int, f model.Forecast) {
	c.chances[sample] = float32(-math.Expm1(-f.Hazard(c.end)))
}

func (c horizonCheck) result(data *model.Data) Within {
	var sums [bins]Bin
	var spans [bins][]span
	for i, chance := range c.chances {
		bin := binOf(float64(chance))
		sums[bin].Count++
		sums[bin].Predicted += float64(chance)
		spans[bin] = append(spans[bin], span{length: data.Samples[i].Gap, censored: data.Samples[i].Censored})
	}
	for bin := range sums {
		share, known := kaplanMeier(spans[bin]).share(c.end)
		if sums[bin].Observed = share * float64(sums[bin].Count); !known {
			sums[bin] = Bin{}
		}
	}
	return Within{Seconds: c.seconds, Reliability: newReliability(sums)}
}

// Rescaling tests the waits by the time-rescaling theorem: under a true model, the
// total intensity integrated over each wait is exponential with mean 1.
type Rescaling struct {
	// Distance is Kolmogorov's: the most that any quantile's coverage is off by.
	Distance float64 `json:"ks_distance"`
	// Coverage holds the share of waits that ended before their predicted 10%, 50% and 90% quantiles.
	Coverage []Pair `json:"coverage"`
	// QQ pairs quantiles of the exponential with those of the rescaled waits.
	QQ []Pair `json:"qq"`
}

// Pair is a value that a true model would give, beside the one observed.
type Pair struct {
	Expected float64 `json:"expected"`
	Observed float64 `json:"observed"`
}

// newRescaling leaves out the quantiles that censoring hides.
func newRescaling(rescaled []span) Rescaling {
	d, r := kaplanMeier(rescaled), Rescaling{Coverage: []Pair{}, QQ: []Pair{}}
	before := 0.0
	for i, length := range d.lengths {
		expected := -math.Expm1(-length)
		r.Distance = max(r.Distance, d.shares[i]-expected, expected-before)
		before = d.shares[i]
	}
	for _, level := range []float64{0.1, 0.5, 0.9} {
		if share, known := d.share(-math.Log1p(-level)); known {
			r.Coverage = append(r.Coverage, Pair{Expected: level, Observed: share})
		}
	}
	// The points stop where under ten waits are expected beyond them, or at the 99.75th percentile.
	const step, last = 0.125, 6
	for expected := step; expected <= min(last, math.Log(float64(len(rescaled))/10)); expected += step {
		if observed, known := d.quantile(-math.Expm1(-expected)); known {
			r.QQ = append(r.QQ, Pair{Expected: expected, Observed: observed})
		}
	}
	return r
}
