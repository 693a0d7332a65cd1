package lowrank

import "math"

// prior is the a of the objective J = L + a·Σ ln(P[u,i]/c_i): the events that
// each type is credited with in each group, so that none is impossible.
const prior = 0.1

// leastCount is the fewest events that a coefficient accounts for. A
// multiplicative step could never lift one from 0.
const leastCount = 1e-9

// ascent climbs J from some weights. Every step leaves at up to date.
type ascent struct {
	*likelihood
	prior float64
	w     *weights
	at    *evaluation
	// boldness is the exponent of the next leap.
	boldness float64
	// trial and tried are room for a leap that may be taken back.
	trial *weights
	tried *evaluation
}

func newAscent(t *tape, w *weights, workers int) *ascent {
	l := newLikelihood(t, w.rank, workers)
	a := &ascent{
		likelihood: l, prior: prior, w: w, at: l.newEvaluation(),
		boldness: 1, trial: newWeights(t.shape, w.rank), tried: l.newEvaluation(),
	}
	a.evaluate(a.at, w)
	return a
}

// objective returns J for weights whose columns sum to 1.
func (a *ascent) objective(w *weights, e *evaluation) float64 {
	logs := 0.0
	for _, p := range w.p {
		logs += math.Log(p)
	}
	return e.logLikelihood + a.prior*logs
}

// emStep updates θ by expectation-maximisation, which cannot lower J.
func (a *ascent) emStep() {
	a.moveTheta(a.w, 1)
	a.evaluate(a.at, a.w)
}

// projectionStep updates P by the square root of its ratio, which maximises a
// lower bound that touches J, and so cannot lower J.
func (a *ascent) projectionStep() {
	a.moveP(a.w, 0.5)
	a.w.normalise()
	a.evaluate(a.at, a.w)
}

// round raises J, and returns it. It first tries to leap: to move θ and P at once,
// ever further while that works. That takes one pass over the events where the
// two safe steps take two, and several times fewer rounds.
func (a *ascent) round(before float64) float64 {
	const growth, limit = 1.15, 3
	a.trial.set(a.w)
	a.moveTheta(a.trial, a.boldness)
	a.moveP(a.trial, a.boldness)
	a.trial.scaleColumns() // θ has already moved to the right total
	a.evaluate(a.tried, a.trial)
	if after := a.objective(a.trial, a.tried); after >= before {
		a.w, a.trial, a.at, a.tried = a.trial, a.w, a.tried, a.at
		a.boldness = min(limit, growth*a.boldness)
		return after
	}
	a.boldness = 1
	a.emStep()
	a.projectionStep()
	return a.objective(a.w, a.at)
}

// moveTheta multiplies θ by (gain/cost)^power. A coefficient that the data never
// exposes is set to 0.
func (a *ascent) moveTheta(w *weights, power float64) {
	for i, cost := range a.at.cost.theta {
		if cost > leastExposure {
			w.theta[i] = max(w.theta[i]*math.Pow(a.at.gain.theta[i]/cost, power), leastCount/cost)
		} else {
			w.theta[i] = 0
		}
	}
}

// leastExposure keeps every coefficient within the range of a float32.
const leastExposure = 1e-20

// moveP multiplies P by (gain/cost)^power, with the prior on both sides.
func (a *ascent) moveP(w *weights, power float64) {
	const least = 1e-15 // a leap may overshoot, and P must stay positive
	sums := w.columnSums()
	for at, p := range w.p {
		gain, cost := a.at.gain.p[at]+a.prior/p, a.at.cost.p[at]+a.prior*float64(a.types())/sums[at%w.rank]
		w.p[at] = max(least, p*math.Exp(power*math.Log(gain/cost)))
	}
}
