package lowrank

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/internal/clock"
	"github.com/nextwhen/nextwhen/model/internal/parallel"
)

// Options shape the model. The zero value leaves every choice to held-out data.
type Options struct {
	// Rank, if not 0, is the number of groups.
	Rank int
	// Pure asks for the published model: no term for repeats, and time in seconds.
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

	maxRounds       = 200
	maxNewtonRounds = 5
	// Every checkEvery rounds, weights are scored on held-out data. The climb ends
	// once several checks in a row have gained less than leastGain nats per event.
	checkEvery = 5
	leastGain  = 5e-4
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
	best := s.chooseScale(shape{domain: &domain, allowed: allowed, pure: options.Pure})
	best = s.polish(s.chooseRank(best, options.Rank))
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
		Domain: *c.domain, Scale: c.scale, Rank: c.w.rank, Adjacency: c.allowed, Explained: stored(c.explained),
		P: stored(c.w.p), Alpha: stored(c.w.alpha), Beta: stored(c.w.beta), Repeat: stored(c.w.repeat),
	})
}

// chooseScale fits one group in seconds and one on the clock. It keeps the tapes of the better, and returns it.
func (s *search) chooseScale(settled shape) *candidate {
	clocks := []*clock.Clock{nil}
	if !settled.pure {
		clocks = append(clocks, clock.Choose(*s.job, 1))
	}
	var best *candidate
	for _, c := range clocks {
		scaled, trial := settled, *s
		scaled.scale = fitScale(s.job.Lower, c)
		tapes, data := []**tape{&trial.lower, &trial.upper}, []*model.Data{s.job.Lower, s.job.Upper}
		parallel.For(s.job.Workers, len(tapes), func(_, i int) { *tapes[i] = newTape(data[i], &scaled) })
		trial.lower.smooth()
		if fitted := trial.climb(trial.random(1), 0.08); best == nil || fitted.score > best.score {
			best, *s = fitted, trial
		}
		s.done = trial.done
	}
	return best
}

// chooseRank doubles the rank, from the warm model's or the pilot's, until it is
// the one wanted, or else until two in a row have not paid.
func (s *search) chooseRank(pilot *candidate, wanted int) *candidate {
	best := pilot
	if w := s.warm(); w != nil && (wanted == 0 || w.rank <= wanted) {
		if warmed := s.climb(w, 0.3); warmed.score > pilot.score-leastRankGain {
			best = warmed
		}
	}
	limit := cmp.Or(wanted, min(maxSearchedRank, s.lower.types(), maxTable/(s.lower.types()*s.lower.Decays)))
	for last := best; last.w.rank < limit && last.w.rank < 4*best.w.rank; {
		rank := min(limit, 2*last.w.rank)
		if last = s.climb(s.split(last, rank), float64(rank)/float64(2*limit-rank)*0.95); wanted > 0 || last.score > best.score+leastRankGain {
			best = last
		}
	}
	return best
}

// climb fits weights by multiplicative steps, and returns the best on held-out
// data. It is reported as the given share of the work that is left.
func (s *search) climb(w *weights, share float64) *candidate {
	a, heldOut := newAscent(s.lower, w, s.job.Workers), newLikelihood(s.upper, w.rank, s.job.Workers)
	// Groups start alike and can look so for a while. Small data shows it longest, and can afford
	// to wait; on large data, what one rank leaves undone is carried on by the next.
	events := max(1, len(s.lower.outcomes))
	patience, rounds := checkEvery*min(6, 2+60_000/events), min(maxRounds, checkEvery*max(4, 5_000_000/events))
	best, objective := s.judge(a, heldOut), a.objective(a.w, a.at)
	from, to := s.done, s.done+share*(1-s.done)
	for round, gained, bar := 1, 0, best.score; round <= min(rounds, gained+patience) && s.ctx.Err() == nil; round++ {
		objective = a.round(objective)
		s.job.Report(to - (to-from)*math.Exp(-float64(round)/20))
		if round%checkEvery != 0 {
			continue
		}
		if c := s.judge(a, heldOut); c.score > best.score {
			best = c
		}
		if best.score > bar+leastGain {
			gained, bar = round, best.score
		}
	}
	s.done = to
	return best
}

// polish alternates Newton's step with the step of P, for as long as held-out data gains.
func (s *search) polish(best *candidate) *candidate {
	if !newtonAffordable(s.lower, best.w) {
		return best
	}
	w := newWeights(best.shape, best.w.rank)
	w.set(best.w)
	a, heldOut := newAscent(s.lower, w, s.job.Workers), newLikelihood(s.upper, w.rank, s.job.Workers)
	for round := 0; round < maxNewtonRounds && s.ctx.Err() == nil; round++ {
		a.newtonStep()
		a.projectionStep()
		c, bar := s.judge(a, heldOut), best.score+leastGain
		if c.score > best.score {
			best = c
		}
		if best.score < bar {
			break
		}
	}
	return best
}

// judge scores a copy of an ascent's weights, in which no group's rate can fade to nothing.
func (s *search) judge(a *ascent, heldOut *likelihood) *candidate {
	const leastBaseEvents = 0.01
	c := &candidate{shape: a.shape, w: newWeights(a.shape, a.rank), explained: append([]float64(nil), a.at.explained...)}
	c.w.set(a.w)
	for i := range a.rank {
		c.w.beta[i] = max(c.w.beta[i], leastBaseEvents/a.baseExposure[0])
	}
	c.score = heldOut.value(c.w) / heldOut.events
	return c
}
