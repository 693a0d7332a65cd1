package lowrank

import (
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/nextwhen/nextwhen/internal/model/parallel"
)

// likelihood evaluates weights of one rank on a tape; on its tiles, in O(events·K·r + types·K·r²).
//
// The r² products are made once a type and not once an event: Q = P·α says what
// an event of each type adds to each group under each decay, and the derivatives
// by Q are pulled back to P and α at the end.
type likelihood struct {
	*tape
	rank, workers int
	// shards numbers the tape's shards.
	shards []int
	sums   summer
	// direct is sums, if the tape has no tiles.
	direct *direct
}

// summer works out Σ ln λ or, if derive is set, its derivative alone.
type summer interface {
	begin(w *weights, derive bool)
	// sum returns one shard's Σ ln λ, or keeps its derivative for collect. Workers may call it at once.
	sum(worker, shard int, w *weights, derive bool) float64
	collect(worker int, gain *weights)
	// finish completes the gain, and what each group explains.
	finish(e *evaluation, w *weights)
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
	l := &likelihood{tape: t, rank: rank, shards: upTo(len(t.shards()))}
	if l.workers = max(1, min(workers, len(l.shards))); t.tiles != nil {
		l.sums = newLanes(t, rank, l.workers, upTo(t.Decays))
	} else {
		l.direct = newDirect(t, rank, l.workers)
		l.sums = l.direct
	}
	return l
}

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
func (l *likelihood) derive(e *evaluation, w *weights, shards []int) {
	clear(e.gain.all)
	clear(e.explained)
	l.logs(shards, w, e.gain)
	l.sums.finish(e, w)
	l.integrate(e.cost, w)
}

// logs returns Σ ln λ if gain is nil. Otherwise it collects the derivative, in the order of the shards.
func (l *likelihood) logs(shards []int, w, gain *weights) float64 {
	l.sums.begin(w, gain != nil)
	logs, parts := l.logSpeed, make([]float64, l.workers)
	for wave := range slices.Chunk(shards, l.workers) {
		parallel.For(len(wave), len(wave), func(_, i int) { parts[i] = l.sums.sum(i, wave[i], w, gain != nil) })
		for i := range wave {
			if logs += parts[i]; gain != nil {
				l.sums.collect(i, gain)
			}
		}
	}
	return logs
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
		l.direct.integrateEdges(cost, w, z)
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
