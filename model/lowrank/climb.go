package lowrank

import (
	"math"
	"slices"
)

const (
	maxSweeps = 200
	// A fit ends once it gains less than leastGain nats per held-out event in
	// patientSteps, or would need more than hopefulSteps to catch up with a rival.
	leastGain                  = 5e-4
	patientSteps, hopefulSteps = 10, 30
)

var noRival = math.Inf(-1)

// climb sweeps until held-out data stops gaining, or leaves no hope of beating a
// rival's score, and returns the best weights on it. It is reported as the given
// share of the work that is left.
func (s *search) climb(w *weights, rival, share float64) *candidate {
	em, heldOut := newStepwise(s.lower, w, s.job.Workers), newLikelihood(s.upper, w.rank, s.job.Workers)
	// Small data is noisy, and can afford to wait. On large data, what one rank leaves undone is carried on by the next.
	events := max(1, len(s.lower.outcomes))
	patience := min((patientSteps+len(em.batches)-1)/len(em.batches), max(3, 300_000/events))
	sweeps := min(maxSweeps, max(20, 25_000_000/events))
	from, to := s.done, s.done+share*(1-s.done)
	var best *candidate
	var scores []float64 // the best after each sweep
	for best == nil || len(scores) < sweeps && s.ctx.Err() == nil {
		em.sweep()
		if c := s.judge(em.settled, em.explained, heldOut); best == nil || c.score > best.score {
			best = c
		} else {
			em.halt()
		}
		scores = append(scores, best.score)
		s.job.Report(to - (to-from)*math.Exp(-float64(len(scores))/5))
		if earlier := len(scores) - 1 - patience; earlier >= 0 {
			gain := best.score - scores[earlier]
			if !(gain >= leastGain) || best.score+gain*hopefulSteps/float64(max(patientSteps, patience*len(em.batches))) < rival {
				break
			}
		}
	}
	s.done = to
	if w.rank > 1 {
		s.chooseSmoothing(em, heldOut)
	}
	return best
}

// chooseSmoothing smooths the fits to come in full or lightly, whichever does better with the counts of the last sweep.
func (s *search) chooseSmoothing(em *stepwise, heldOut *likelihood) {
	score := func(c smoothing) float64 {
		s.lower.smooth(c)
		em.integrate(em.at.cost, em.settled)
		em.maximise(em.w, em.totals)
		return s.judge(em.w, em.explained, heldOut).score
	}
	if light := score(lightSmoothing); light > score(fullSmoothing) {
		s.lower.smooth(lightSmoothing)
	}
}

// judge scores a copy of some weights, in which no group's rate can fade to nothing.
func (s *search) judge(w *weights, explained []float64, heldOut *likelihood) *candidate {
	const leastBaseEvents = 0.01
	c := &candidate{shape: s.lower.shape, w: w.clone(s.lower.shape), explained: slices.Clone(explained)}
	for i := range w.rank {
		c.w.beta[i] = max(c.w.beta[i], leastBaseEvents/s.lower.baseExposure[0])
	}
	c.score = heldOut.value(c.w) / heldOut.events
	return c
}
