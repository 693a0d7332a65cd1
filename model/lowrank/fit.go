package lowrank

import (
	"cmp"
	"context"
	"fmt"

	"github.com/nextwhen/nextwhen/model"
)

// Options shape the model. The zero value leaves every choice to held-out data.
type Options struct {
	// Rank, if not 0, is the number of groups.
	Rank int
	// Pure asks for the published form: no term for repeats, and time in seconds.
	Pure bool
	// Adjacency, if not empty, lists the only pairs of types that excite each
	// other through the groups.
	Adjacency []Link
}

const (
	// The search for a rank doubles it up to maxSearchedRank, while a table with a
	// number for each type, decay and group stays within maxTable.
	maxSearchedRank = 32
	maxTable        = 6 << 20
	// leastRankGain is the held-out nats per event that a larger rank must gain.
	leastRankGain = 2e-3
	// The search goes on to cheapRank even if smaller ranks gain nothing. Past
	// it, a rank must gain more in proportion, as it costs more to fit and to serve.
	cheapRank = 8

	maxNewtonRounds = 5
)

// Fit learns weights from the job's lower data. Its upper data chooses the scale
// of time, the rank, and when to stop.
func Fit(ctx context.Context, job model.Job, options Options) (*Model, error) {
	if err := job.Check(); err != nil {
		return nil, err
	}
	if options.Rank < 0 || options.Rank > MaxRank || len(options.Adjacency) > MaxLinks {
		return nil, fmt.Errorf("the rank may be at most %d, and an adjacency may have at most %d edges", MaxRank, MaxLinks)
	}
	domain := job.Lower.Domain(model.MaxTypes)
	allowed, err := newAdjacency(options.Adjacency, domain.Vocabulary)
	if err != nil {
		return nil, err
	}
	s := &search{ctx: ctx, job: &job}
	first := s.chooseScale(shape{domain: &domain, allowed: allowed, pure: options.Pure})
	best := s.polish(s.chooseRank(first, options.Rank))
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	m, err := best.model()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", model.ErrDiverged, err)
	}
	job.Report(1)
	return m, nil
}

// search is one run of Fit. Once ctx ends, its methods return whatever they have.
type search struct {
	ctx          context.Context
	job          *model.Job
	lower, upper *tape
	// meetings are those of lower, once a split has needed them.
	meetings []meeting
	// done is the share of the work that has been reported.
	done float64
}

// candidate is weights, and their held-out log-likelihood per event.
type candidate struct {
	*shape
	w         *weights
	explained []float64
	score     float64
}

func (c *candidate) model() (*Model, error) {
	return newModel(parameters{
		Domain: *c.domain, Scale: c.Scale, Rank: c.w.rank, Adjacency: c.allowed, Explained: stored(c.explained), Bounded: true,
		P: stored(c.w.p), Alpha: stored(c.w.alpha), Beta: stored(c.w.beta), Repeat: stored(c.w.repeat),
	})
}

// chooseRank doubles the rank, from the warm model's or from 1, until it is
// the one wanted, or else until one has not paid.
func (s *search) chooseRank(first *candidate, wanted int) *candidate {
	best := first
	if w := s.warm(); w != nil && (wanted == 0 || w.rank <= wanted) {
		if warmed := s.climb(w, best.score-leastRankGain, 0.3); warmed.score > best.score-leastRankGain {
			best = warmed
		}
	}
	limit := cmp.Or(wanted, min(maxSearchedRank, s.lower.types(), maxTable/(s.lower.types()*s.lower.Decays)))
	for last := best; last.w.rank < limit; {
		rank, before := min(limit, 2*last.w.rank), best.score
		rival := best.score + gainWanted(rank)
		if wanted > 0 {
			rival = noRival
		}
		if last = s.climb(s.split(last, rank), rival, float64(rank)/float64(2*limit-rank)*0.95); wanted > 0 || last.score > rival {
			best = last
		}
		// Gains shrink from one doubling to the next.
		if wanted == 0 && rank >= cheapRank && best.score-before < gainWanted(min(limit, 2*rank)) {
			break
		}
	}
	return best
}

// gainWanted returns the held-out nats per event that a rank must gain over the smaller ones.
func gainWanted(rank int) float64 { return leastRankGain * max(1, float64(rank)/cheapRank) }

// polish alternates Newton's step with the step of P, for as long as held-out data gains.
func (s *search) polish(best *candidate) *candidate {
	if !newtonAffordable(s.lower, best.w) {
		return best
	}
	a, heldOut := newAscent(s.lower, best.w.clone(best.shape), s.job.Workers), newLikelihood(s.upper, best.w.rank, s.job.Workers)
	for round := 0; round < maxNewtonRounds && s.ctx.Err() == nil; round++ {
		a.newtonStep()
		a.projectionStep()
		c, bar := s.judge(a.w, a.at.explained, heldOut), best.score+leastGain
		if c.score > best.score {
			best = c
		}
		if best.score < bar {
			break
		}
	}
	return best
}
