package bilevel

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/nextwhen/nextwhen/model"
)

// Hidden has a bit for each of a network's optional inputs that it is not shown.
type Hidden uint64

// Has reports whether an input is hidden.
func (h Hidden) Has(input int) bool { return h>>input&1 != 0 }

// Input is the held-out verdict on one optional input.
type Input struct {
	// Gain is the log-likelihood, in nats per event, lost by hiding it, and Error the standard error of that.
	Gain  float64 `json:"gain"`
	Error float64 `json:"error"`
	Used  bool    `json:"used"`
}

// Unused returns the inputs that a trained network does without.
func Unused(inputs []Input) (hidden Hidden) {
	for i, input := range inputs {
		if !input.Used {
			hidden |= 1 << i
		}
	}
	return hidden
}

// keptErrors is the number of standard errors that an input must gain to be kept.
const keptErrors = 1

// weighInputs measures each input that is still in use, under a mask. If selecting, it hides those
// that fall short, one by one, so that of two that stand in for each other, one stays.
func (r *run) weighInputs(weights, mask []float32, selecting bool) {
	if r.problem.Inputs == 0 {
		return
	}
	losses := func(hidden Hidden) []float64 {
		return r.engine.losses(weights, &draw{samples: r.heldOut, theta: mask, fixed: true, hidden: hidden})
	}
	with, events := losses(r.hidden), weightOfEvents(r.heldOut)
	for i := range r.inputs {
		if r.hidden.Has(i) {
			continue
		}
		without, gains := losses(r.hidden|1<<i), make([]float64, len(with))
		for c := range gains {
			gains[c] = (without[c] - with[c]) / events
		}
		input := Input{Gain: sum(gains), Error: math.Abs(sum(gains)), Used: true}
		if len(gains) > 1 {
			input.Error = stat.StdDev(gains, nil) * math.Sqrt(float64(len(gains)))
		}
		if selecting && input.Gain <= keptErrors*input.Error {
			input.Used, r.hidden, with = false, r.hidden|1<<i, without
		}
		r.inputs[i] = input
	}
}

// weightOfEvents returns the weight of the samples that end in an event, or 1 if that is more.
func weightOfEvents(samples []*model.Sample) (events float64) {
	for _, s := range samples {
		if !s.Censored {
			events += float64(s.Weight)
		}
	}
	return max(events, 1)
}
