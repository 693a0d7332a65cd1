package lowrank

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// ascent climbs J by steps that cannot lower it. Every step leaves at up to date.
type ascent struct {
	*likelihood
	w  *weights
	at *evaluation
}

func newAscent(t *tape, w *weights, workers int) *ascent {
	l := newLikelihood(t, w.rank, workers)
	a := &ascent{likelihood: l, w: w, at: l.newEvaluation()}
	a.evaluate(a.at, w)
	return a
}

// projectionStep updates P by the square root of its ratio, which maximises a
// lower bound that touches J.
func (a *ascent) projectionStep() {
	a.moveP()
	a.w.normalise()
	a.evaluate(a.at, a.w)
}

// moveP multiplies P by √(gain/cost), with the prior on both sides.
func (a *ascent) moveP() {
	const least = 1e-15 // P must stay positive, even with no prior
	sums, priorCost := a.w.columnSums(), floats.Sum(a.priors)
	for at, p := range a.w.p {
		gain, cost := a.at.gain.p[at]+a.priors[at/a.rank]/p, a.at.cost.p[at]+priorCost/sums[at%a.rank]
		a.w.p[at] = max(least, p*math.Sqrt(gain/cost))
	}
}
