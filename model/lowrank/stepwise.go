package lowrank

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nextwhen/nextwhen/internal/model/timescale"
)

const (
	// A batch holds at least batchEvents events for each weight, so that it says
	// something of each, and pays for the step. Large data gets maxBatches, with work for many cores.
	batchEvents, maxBatches = 2, 32
	// rareEvents is the count in a batch at which a weight moves half way to what the batch says.
	rareEvents = 0.3
	// A decay is dying if it accounts for less than dyingShare of the events, and for fewer than a sweep ago.
	dyingShare = 1e-3
	// Momentum takes a weight to have risen by a factor of maxRise at most.
	maxMomentum, maxRise = 0.9, 2
)

// stepwise climbs J by expectation-maximisation on one batch of the events after
// another. That is many times quicker than an ascent, but it can also lower J.
//
// It works in counts: the number of events that a weight accounts for is the
// weight times its gain, and the number that it leads one to expect, times its cost.
type stepwise struct {
	*likelihood
	// batches holds the shards of each, and shares its share of the events.
	batches [][]int
	shares  []float64
	// w moves with every batch. settled is from the counts of the last whole sweep,
	// which are free of the batches' noise, and before from the sweep before that.
	w, settled, before *weights
	// explained holds the number of events that each group accounted for in that sweep.
	explained []float64
	// streak is the number of sweeps that momentum has built up over. The start counts as one.
	streak float64
	// live lists the decays that sweeps still sum over, and byDecay holds the events that each accounted for.
	live    []int
	byDecay timescale.PerDecay

	at                   *evaluation
	counts, totals, cost *weights
}

func newStepwise(t *tape, w *weights, workers int) *stepwise {
	l, room := newLikelihood(t, w.rank, workers), func() *weights { return newWeights(t.shape, w.rank) }
	s := &stepwise{
		likelihood: l, w: w, settled: w.clone(t.shape), streak: 1, live: upTo(t.Decays), before: room(), explained: make([]float64, w.rank),
		at: l.newEvaluation(), counts: room(), totals: room(), cost: room(),
	}
	// Shards go in pairs, to keep two workers busy.
	shards, pairs := t.shards(), (len(l.shards)+1)/2
	count := max(1, min(maxBatches, pairs, len(t.outcomes)/(batchEvents*len(w.all))))
	for b := range count {
		from, until := 2*(b*pairs/count), min(len(l.shards), 2*((b+1)*pairs/count))
		events := 0.0
		for _, c := range slices.Concat(shards[from:until]...) {
			events += c.events
		}
		s.batches, s.shares = append(s.batches, l.shards[from:until]), append(s.shares, events/t.events)
	}
	return s
}

// halt drops the momentum.
func (s *stepwise) halt() { s.streak = 0 }

// sweep takes a step on each batch, and sets settled.
func (s *stepwise) sweep() {
	s.extrapolate()
	clear(s.totals.all)
	clear(s.explained)
	for b, batch := range s.batches {
		s.derive(s.at, s.w, batch)
		addProducts(s.totals.all, s.w.all, s.at.gain.all)
		addScaled(s.explained, 1, s.at.explained)
		if b < len(s.batches)-1 {
			s.step(s.shares[b])
		}
	}
	s.settled, s.before = s.before, s.settled
	s.maximise(s.settled, s.totals)
	s.w.set(s.settled)
	s.streak++
	s.prune()
}

// prune leaves out the dying decays, if that spares the vector loops some work. The next rank tries them again.
func (s *stepwise) prune() {
	var counts timescale.PerDecay
	for at, count := range s.totals.alpha {
		counts[at/s.rank%s.Decays] += count
	}
	for at, count := range s.totals.beta[s.rank:] {
		counts[at/s.rank] += count
	}
	live := slices.DeleteFunc(slices.Clone(s.live), func(k int) bool { return counts[k] < min(s.byDecay[k], dyingShare*s.events) })
	if s.byDecay = counts; s.tiles != nil && len(live) > 0 && vectorsFor(s.rank, len(live)) < vectorsFor(s.rank, len(s.live)) {
		s.live, s.sums = live, newLanes(s.tape, s.rank, s.workers, live)
	}
}

// extrapolate carries w on in the direction of the last sweep, ever further while
// the streak lasts. It is multiplicative, so weights stay positive.
func (s *stepwise) extrapolate() {
	if s.streak < 2 {
		return
	}
	momentum := min(maxMomentum, s.streak/(s.streak+0.5))
	for i, before := range s.before.all {
		if before > 0 {
			s.w.all[i] *= 1 + momentum*(min(maxRise, s.w.all[i]/before)-1)
		}
	}
	s.w.scaleColumns()
}

// step moves w by what was found in a batch that holds a share of the events. A
// common weight takes the batch's word. A rare one, which may have no event in
// it, moves only by the batch's share.
func (s *stepwise) step(share float64) {
	blend := func(expected, found float64) float64 {
		return expected + (expected+rareEvents)/(share*expected+rareEvents)*(found-share*expected)
	}
	priorCost := floats.Sum(s.priors)
	for u, prior := range s.priors {
		for i := u * s.rank; i < (u+1)*s.rank; i++ {
			p := s.w.p[i]
			s.counts.p[i] = blend(p*(s.at.cost.p[i]+priorCost), p*s.at.gain.p[i]+share*prior) - prior
		}
	}
	for i, theta := range s.w.theta {
		s.counts.theta[i] = blend(theta*s.at.cost.theta[i], theta*s.at.gain.theta[i])
	}
	s.maximise(s.w, s.counts)
}

// maximise sets w to the weights that expect the given counts: first P, and then θ under that P.
func (s *stepwise) maximise(w, counts *weights) {
	priorCost := floats.Sum(s.priors)
	for u, prior := range s.priors {
		for i := u * s.rank; i < (u+1)*s.rank; i++ {
			w.p[i] = (counts.p[i] + prior) / (s.at.cost.p[i] + priorCost)
		}
	}
	w.scaleColumns()
	s.integrate(s.cost, w)
	w.expect(counts.theta, s.cost.theta)
}
