package lowrank

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/nextwhen/nextwhen/internal/model/timescale"
)

// A Newton iteration on p coefficients costs events·p². Past these sizes, EM works alone.
const (
	maxNewtonCoefficients = 300
	maxNewtonWork         = 5e7
)

func newtonAffordable(t *tape, w *weights) bool {
	p := len(w.theta)
	return p <= maxNewtonCoefficients && float64(len(t.outcomes))*float64(p*p) <= maxNewtonWork
}

// newtonStep maximises L over θ, in which it is concave, behind a logarithmic
// barrier that shrinks. It keeps the old θ if that was better.
func (a *ascent) newtonStep() {
	// The unknowns are the events that each exposed coefficient accounts for, θ·cost.
	var exposed []int
	var counts []float64
	for i, cost := range a.at.cost.theta {
		if cost > leastExposure {
			exposed, counts = append(exposed, i), append(counts, a.w.theta[i]*cost+1)
		}
	}
	b := a.newBarrier(exposed)
	for _, epsilon := range []float64{1, 1e-2, 1e-4, 1e-6} {
		b.maximise(counts, epsilon)
	}
	trial, tried := a.w.clone(a.shape), a.newEvaluation()
	for at, i := range exposed {
		trial.theta[i] = counts[at] / a.at.cost.theta[i]
	}
	if a.evaluate(tried, trial); tried.logLikelihood > a.at.logLikelihood {
		a.w, a.at = trial, tried
	}
}

// barrier is f(c) = Σ_m weight_m·ln(x_m·c) − Σ c + ε·Σ ln c.
type barrier struct {
	x       *mat.Dense
	weights []float64
}

// newBarrier gathers the derivative of each outcome's intensity by the exposed coefficients' counts.
func (a *ascent) newBarrier(exposed []int) *barrier {
	b := &barrier{x: mat.NewDense(len(a.outcomes), len(exposed), nil), weights: make([]float64, len(a.outcomes))}
	x := newWeights(a.shape, a.rank)
	var sources []source
	var room timescale.PerTerm
	state := make([]float64, a.rank*a.Decays)
	for _, c := range a.chains {
		for at, m := range c.marks {
			if m.outcome < 0 {
				continue
			}
			o := &a.outcomes[m.outcome]
			clear(state)
			sources = a.sourcesOf(sources, c, at)
			for _, s := range sources {
				for j, p := range rowOf(a.w.p, s.row, a.rank) {
					addScaled(rowOf(state, j, a.Decays), p, s.left[:])
				}
			}
			clear(x.theta)
			groups := rowOf(a.w.p, o.row, a.rank)
			for jk, value := range state {
				addScaled(rowOf(x.alpha, jk, a.rank), value, groups)
			}
			for term, value := range a.baseTerms(&room, c, at) {
				addScaled(rowOf(x.beta, term, a.rank), value, groups)
			}
			copy(x.repeat, a.repeatTerms(new([2 * timescale.MaxDecays]float64), &m))
			row := b.x.RawRowView(int(m.outcome))
			for column, i := range exposed {
				row[column] = x.theta[i] / a.at.cost.theta[i]
			}
			b.weights[m.outcome] = float64(o.weight)
		}
	}
	return b
}

// maximise moves c to the maximum of f, by Newton's method with a line search.
func (b *barrier) maximise(c []float64, epsilon float64) {
	const maxIterations, leastLength = 50, 1e-12
	outcomes, p := b.x.Dims()
	gradient, step, trial := mat.NewVecDense(p, nil), mat.NewVecDense(p, nil), make([]float64, p)
	scaled, shares, hessian := mat.NewDense(p, outcomes, nil), make([]float64, p), mat.NewSymDense(p, nil)
	var factors mat.Cholesky
	value := b.value(c, epsilon)
	for range maxIterations {
		// Steps are relative to c, which keeps the Hessian well scaled near the barrier.
		g := gradient.RawVector().Data
		for i := range g {
			g[i] = epsilon - c[i]
		}
		for m, weight := range b.weights {
			intensity := floats.Sum(floats.MulTo(shares, b.x.RawRowView(m), c))
			floats.AddScaled(g, weight/intensity, shares)
			floats.Scale(math.Sqrt(weight)/intensity, shares)
			scaled.SetCol(m, shares)
		}
		hessian.SymOuterK(1, scaled)
		for i := range p {
			hessian.SetSym(i, i, hessian.At(i, i)+epsilon)
		}
		if !factors.Factorize(hessian) || factors.SolveVecTo(step, gradient) != nil {
			return
		}
		promise := mat.Dot(gradient, step)
		if promise < 1e-3*epsilon {
			return
		}
		for length := 1.0; ; length /= 2 {
			if length < leastLength {
				return
			}
			for i := range trial {
				trial[i] = c[i] * (1 + length*step.AtVec(i))
			}
			if reached := b.value(trial, epsilon); reached >= value+0.1*length*promise {
				value = reached
				copy(c, trial)
				break
			}
		}
	}
}

func (b *barrier) value(c []float64, epsilon float64) float64 {
	if floats.Min(c) <= 0 {
		return math.Inf(-1)
	}
	sum := 0.0
	for _, count := range c {
		sum += epsilon*math.Log(count) - count
	}
	for m, weight := range b.weights {
		sum += weight * math.Log(floats.Dot(b.x.RawRowView(m), c))
	}
	return sum
}
