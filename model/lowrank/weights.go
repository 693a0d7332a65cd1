package lowrank

import (
	"math/rand/v2"
	"slices"

	"github.com/nextwhen/nextwhen/internal/model/timescale"
	"github.com/nextwhen/nextwhen/model"
)

// shape is what is settled before any weight is fitted.
type shape struct {
	*timescale.Scale
	domain *model.Domain
	// allowed, if not nil, says which types may excite which.
	allowed adjacency
	// pure leaves out the term for repeats.
	pure bool
}

func (s *shape) types() int { return s.domain.Vocabulary.Rows() }

// weights are a model's numbers while it is fitted. Derivatives have the same layout.
type weights struct {
	rank int
	// all is p and then theta.
	all []float64
	// p is P, by type and group.
	p []float64
	// theta is all that the intensity is linear in. It is cut into alpha, by source
	// group, decay and target group; beta, by term and group, with the constant term
	// first; and repeat, by decay, for any past event and then for the newest.
	theta, alpha, beta, repeat []float64
}

func newWeights(s *shape, rank int) *weights {
	alphas, betas := rank*s.Decays*rank, (s.Decays+1)*rank
	all := make([]float64, s.types()*rank+alphas+betas+2*s.Decays)
	p, theta := all[:s.types()*rank], all[s.types()*rank:]
	return &weights{rank: rank, all: all, p: p, theta: theta, alpha: theta[:alphas], beta: theta[alphas:][:betas], repeat: theta[alphas+betas:]}
}

func (w *weights) set(from *weights) { copy(w.all, from.all) }

func (w *weights) clone(s *shape) *weights {
	c := newWeights(s, w.rank)
	c.set(w)
	return c
}

const (
	// leastCount is the fewest events that a coefficient accounts for. A
	// multiplicative step could never lift one from 0.
	leastCount = 1e-9
	// leastExposure keeps every coefficient within the range of a float32.
	leastExposure = 1e-20
)

// expect sets θ so that each coefficient brings its count of events, at its
// cost. One that the data never exposes is set to 0. counts may be θ.
func (w *weights) expect(counts, costs []float64) {
	for i, cost := range costs {
		if cost > leastExposure {
			w.theta[i] = max(counts[i], leastCount) / cost
		} else {
			w.theta[i] = 0
		}
	}
}

// initialWeights gives each type random groups, and makes groups excite mostly themselves.
func initialWeights(t *tape, rank int, rng *rand.Rand) *weights {
	w := newWeights(t.shape, rank)
	for at := range w.p {
		w.p[at] = (1 + t.typeEvents[at/rank]) * (0.1 + 0.9*rng.Float64())
	}
	w.scaleColumns()
	// An event adds only P[u] to the groups, which is tiny where types are many.
	added := dot(w.p, w.p)
	for at := range w.alpha {
		source, k, target := at/rank/t.Decays, at/rank%t.Decays, at%rank
		offspring := 0.05 / float64(rank)
		if source == target {
			offspring += 0.45
		}
		w.alpha[at] = offspring / added * t.Decay(k) / float64(t.Decays)
	}
	for at := range w.beta {
		if exposure := t.baseExposure[at/rank]; exposure > 0 {
			w.beta[at] = t.events / (2 * float64(len(w.beta)) * exposure)
		}
	}
	for k := range w.repeat {
		if !t.pure {
			w.repeat[k] = 0.2 * t.Decay(k%t.Decays) / float64(len(w.repeat))
		}
	}
	return w
}

// columnSums returns c_i = Σ_u P[u,i].
func (w *weights) columnSums() []float64 {
	sums := make([]float64, w.rank)
	for row := range slices.Chunk(w.p, w.rank) {
		addScaled(sums, 1, row)
	}
	return sums
}

// scaleColumns makes each column of P sum to 1, and returns the sums that they had.
func (w *weights) scaleColumns() []float64 {
	sums := w.columnSums()
	for row := range slices.Chunk(w.p, w.rank) {
		for i, sum := range sums {
			row[i] /= sum
		}
	}
	return sums
}

// normalise makes each column of P sum to 1, and changes no intensity.
func (w *weights) normalise() {
	sums := w.scaleColumns()
	for at := range w.alpha {
		w.alpha[at] *= sums[at/(len(w.alpha)/w.rank)] * sums[at%w.rank]
	}
	for at := range w.beta {
		w.beta[at] *= sums[at%w.rank]
	}
}
