package lowrank

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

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
	// The search goes on to cheapRank even if smaller ranks gain nothing. Past
	// it, a rank must gain more in proportion, as it costs more to fit and to serve.
	cheapRank = 8

	// Large data chooses its scale on about pilotSamples, so that it needs only one tape.
	pilotSamples = 100_000

	maxSweeps       = 200
	maxNewtonRounds = 5
	// A fit ends once it gains less than leastGain nats per held-out event in
	// patientSteps, or would need more than hopefulSteps to catch up with a rival.
	leastGain                  = 5e-4
	patientSteps, hopefulSteps = 10, 30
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
		Domain: *c.domain, Scale: c.scale, Rank: c.w.rank, Adjacency: c.allowed, Explained: stored(c.explained), Bounded: true,
		P: stored(c.w.p), Alpha: stored(c.w.alpha), Beta: stored(c.w.beta), Repeat: stored(c.w.repeat),
	})
}

// chooseScale returns one group, fitted in seconds or on the clock, whichever is better.
func (s *search) chooseScale(settled shape) *candidate {
	clocks := []*clock.Clock{nil}
	if !settled.pure {
		clocks = append(clocks, clock.Choose(*s.job, 1))
	}
	if stride := len(s.job.Lower.Samples) / pilotSamples; len(clocks) > 1 && stride > 2 {
		job := s.job.Part(0, 0)
		job.Lower, job.Upper = thinned(job.Lower, stride), thinned(job.Upper, 1+len(job.Upper.Samples)/pilotSamples)
		clocks = []*clock.Clock{(&search{ctx: s.ctx, job: &job}).tryScales(settled, clocks).Clock}
	}
	return s.tryScales(settled, clocks)
}

// thinned keeps one in every stride runs of samples. Within a run, histories still overlap.
func thinned(data *model.Data, stride int) *model.Data {
	const run = 500
	samples := make([]model.Sample, 0, len(data.Samples)/stride+run)
	for at := 0; at < len(data.Samples); at += stride * run {
		samples = append(samples, data.Samples[at:min(at+run, len(data.Samples))]...)
	}
	return data.With(samples)
}

// tryScales fits one group on each clock. It keeps the tapes of the best, and returns it.
func (s *search) tryScales(settled shape, clocks []*clock.Clock) *candidate {
	best := &candidate{score: math.Inf(-1)}
	for _, c := range clocks {
		scaled, trial := settled, *s
		scaled.scale = fitScale(s.job.Lower, c)
		tapes, data := []**tape{&trial.lower, &trial.upper}, []*model.Data{s.job.Lower, s.job.Upper}
		parallel.For(s.job.Workers, len(tapes), func(_, i int) { *tapes[i] = newTape(data[i], &scaled) })
		trial.lower.smooth()
		trial.shuffle()
		trial.lower.layTiles(s.job.Workers)
		trial.upper.layTiles(s.job.Workers)
		if fitted := trial.climb(trial.random(1), best.score, 0.08); best.w == nil || fitted.score > best.score {
			best, *s = fitted, trial
		}
		s.done = trial.done
	}
	return best
}

// chooseRank doubles the rank, from the warm model's or the pilot's, until it is
// the one wanted, or else until one has not paid.
func (s *search) chooseRank(pilot *candidate, wanted int) *candidate {
	best := pilot
	if w := s.warm(); w != nil && (wanted == 0 || w.rank <= wanted) {
		if warmed := s.climb(w, pilot.score-leastRankGain, 0.3); warmed.score > pilot.score-leastRankGain {
			best = warmed
		}
	}
	limit := cmp.Or(wanted, min(maxSearchedRank, s.lower.types(), maxTable/(s.lower.types()*s.lower.Decays)))
	for last := best; last.w.rank < limit; {
		rank, before := min(limit, 2*last.w.rank), best.score
		rival := best.score + gainWanted(rank)
		if wanted > 0 {
			rival = math.Inf(-1)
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
	return best
}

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
