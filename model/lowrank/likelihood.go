package lowrank

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/nextwhen/nextwhen/model/internal/parallel"
)

// likelihood evaluates weights of one rank on a tape, in O(events·K·r + types·K·r²).
//
// The r² products are made once a type and not once an event: Q = P·α says what
// an event of each type adds to each group under each decay, and the derivatives
// by Q are pulled back to P and α at the end.
type likelihood struct {
	*tape
	rank   int
	shards [][]chain
	// q is Q, by type, decay and group.
	q []float64
	// passes holds each worker's sums.
	passes []*pass
	// back is the derivative of Σ ln λ by Q.
	back []float64
}

// evaluation is a log-likelihood and its derivative, which is gain − cost: gain
// comes from Σ ln λ and cost from ∫λ, and neither is negative.
type evaluation struct {
	logLikelihood float64
	gain, cost    *weights
	// explained holds the number of events that each group accounts for.
	explained []float64
}

func newLikelihood(t *tape, rank, workers int) *likelihood {
	l := &likelihood{tape: t, rank: rank, shards: t.shards(), q: make([]float64, t.types()*t.Decays*rank)}
	for range min(max(1, workers), len(l.shards)) {
		l.passes = append(l.passes, &pass{likelihood: l, z: private(rank), state: private(t.Decays * rank), first: private(t.Decays * rank)})
	}
	return l
}

// private returns zeros that share no cache line with another worker's.
func private(length int) []float64 { return make([]float64, length, max(16, length)) }

func (l *likelihood) newEvaluation() *evaluation {
	return &evaluation{gain: newWeights(l.shape, l.rank), cost: newWeights(l.shape, l.rank), explained: make([]float64, l.rank)}
}

// value returns the log-likelihood, with time in seconds.
func (l *likelihood) value(w *weights) float64 {
	logs, cost := l.logs(l.shards, w, nil), newWeights(l.shape, l.rank)
	l.integrate(cost, w)
	return logs - dot(w.theta, cost.theta)
}

// evaluate sets e to the log-likelihood and its derivative.
func (l *likelihood) evaluate(e *evaluation, w *weights) {
	e.logLikelihood = l.value(w)
	l.derive(e, w, l.shards)
}

// derive sets e's gain from some shards, and its cost from the whole tape.
func (l *likelihood) derive(e *evaluation, w *weights, shards [][]chain) {
	l.logs(shards, w, e.gain)
	clear(e.explained)
	for u := range l.types() {
		addProducts(e.explained, rowOf(w.p, u, l.rank), rowOf(e.gain.p, u, l.rank))
	}
	for at, sum := range l.back {
		l.back[at] = max(0, sum) // subtracting old events can leave a rounding error
	}
	l.pullBack(e.gain, w, l.back)
	l.integrate(e.cost, w)
}

// logs returns Σ ln λ if gain is nil. Otherwise it finds the derivative alone: it
// sets l.back and gain, all but what comes through Q.
func (l *likelihood) logs(shards [][]chain, w, gain *weights) float64 {
	width := l.Decays * l.rank
	blas64.Gemm(blas.NoTrans, blas.NoTrans, 1, matrix(w.p, l.rank), matrix(w.alpha, width), 0, matrix(l.q, width))
	if gain != nil {
		clear(gain.all)
		l.back = zeroed(l.back, len(l.q))
	}
	logs := l.logSpeed
	for wave := range slices.Chunk(shards, len(l.passes)) {
		parallel.For(len(wave), len(wave), func(_, i int) { l.passes[i].run(wave[i], w, gain != nil) })
		for _, p := range l.passes[:len(wave)] {
			logs += p.logs
			if gain != nil {
				floats.Add(gain.all, p.gain.all)
				floats.Add(l.back, p.back)
			}
		}
	}
	return logs
}

// zeroed returns length zeros, in the given room if it is large enough.
func zeroed(room []float64, length int) []float64 {
	return append(room[:0], make([]float64, length)...)
}

// pullBack adds to dst what a derivative by Q means for P and α.
func (l *likelihood) pullBack(dst, w *weights, byQ []float64) {
	width := l.Decays * l.rank
	blas64.Gemm(blas.Trans, blas.NoTrans, 1, matrix(w.p, l.rank), matrix(byQ, width), 1, matrix(dst.alpha, width))
	blas64.Gemm(blas.NoTrans, blas.Trans, 1, matrix(byQ, width), matrix(w.alpha, width), 1, matrix(dst.p, l.rank))
}

// integrate sets cost to the derivative of ∫λ. That is linear in θ, so the
// integral itself is θ·cost.theta.
func (l *likelihood) integrate(cost, w *weights) {
	clear(cost.theta)
	// z[i] is the integral of group i's intensity, as far as all types share it.
	sums, z := w.columnSums(), make([]float64, l.rank)
	for term, exposure := range l.baseExposure {
		addScaled(rowOf(cost.beta, term, l.rank), exposure, sums)
		addScaled(z, exposure, rowOf(w.beta, term, l.rank))
	}
	if !l.pure {
		copy(cost.repeat, l.repeatExposure)
	}
	if l.allowed != nil {
		l.integrateEdges(cost, w, z)
		return
	}
	// By source group and decay: the exposure, and the intensity that a unit of it brings.
	exposure, yield := make([]float64, l.rank*l.Decays), make([]float64, l.rank*l.Decays)
	blas64.Gemm(blas.Trans, blas.NoTrans, 1, matrix(w.p, l.rank), matrix(l.exposure, l.Decays), 0, matrix(exposure, l.Decays))
	for at := range exposure {
		addScaled(rowOf(cost.alpha, at, l.rank), exposure[at], sums)
		addScaled(z, exposure[at], rowOf(w.alpha, at, l.rank))
		yield[at] = dot(sums, rowOf(w.alpha, at, l.rank))
	}
	for u := range l.types() {
		copy(rowOf(cost.p, u, l.rank), z)
	}
	blas64.Gemm(blas.NoTrans, blas.Trans, 1, matrix(l.exposure, l.Decays), matrix(yield, l.Decays), 1, matrix(cost.p, l.rank))
}

// pass sums over one shard.
type pass struct {
	*likelihood
	w    *weights
	logs float64
	// gain and back are as in likelihood, and only kept if deriving is set.
	deriving bool
	gain     *weights
	back     []float64
	// z holds each group's intensity, and state its parts by decay.
	z, state []float64
	// first stands in for the row of a chain's first mark, in Q or its derivative.
	first   []float64
	steps   []step
	sources []source
}

func (p *pass) run(chains []chain, w *weights, derive bool) {
	p.w, p.logs, p.deriving = w, 0, derive
	if derive {
		if p.gain == nil {
			p.gain = newWeights(p.shape, p.rank)
		}
		clear(p.gain.all)
		p.back = zeroed(p.back, len(p.q))
	}
	for _, c := range chains {
		if p.allowed != nil {
			p.alongEdges(c)
			continue
		}
		if p.forward(c); derive {
			p.backward(c)
		}
	}
}

// explain scores the outcome of a mark, given what past events add to z, the
// baseline's terms, and what remains of the mark. When deriving, it returns the
// derivative by the outcome's intensity.
func (p *pass) explain(m *mark, terms []float64, left *perDecay) float64 {
	o := &p.outcomes[m.outcome]
	for term, value := range terms {
		addScaled(p.z, value, rowOf(p.w.beta, term, p.rank))
	}
	groups, repeats := rowOf(p.w.p, o.row, p.rank), rowOf(p.repeats, m.outcome, p.Decays)
	var newest []float64
	if o.row == m.row {
		newest = left[:p.Decays]
	}
	intensity := dot(groups, p.z) + dot(repeats, p.w.repeat) + dot(newest, p.w.repeat[p.Decays:])
	if !p.deriving {
		p.logs += float64(o.weight) * math.Log(intensity)
		return 0
	}
	slope := float64(o.weight) / intensity
	addScaled(rowOf(p.gain.p, o.row, p.rank), slope, p.z)
	addScaled(p.gain.repeat[:p.Decays], slope, repeats)
	addScaled(p.gain.repeat[p.Decays:][:len(newest)], slope, newest)
	for term, value := range terms {
		addScaled(rowOf(p.gain.beta, term, p.rank), slope*value, groups)
	}
	return slope
}
